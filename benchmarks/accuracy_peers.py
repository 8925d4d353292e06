"""The accuracy benchmark's peers, at their libraries' defaults. Each gets text columns as categories."""

import numpy as np


def _prepared(train, test):
    """Gaps take the training rows' median, or a label of their own."""
    text = [name for name in train if train[name].dtype.kind not in "if"]
    fills = {**train.drop(columns=text).median().fillna(0), **dict.fromkeys(text, "missing")}
    kinds = dict.fromkeys(text, str)
    return [part.fillna(fills).astype(kinds).astype(dict.fromkeys(text, object)) for part in (train, test)], text


def _outputs(model, test, classes):
    """A column for each of ``classes``, or one of forecasts."""
    if classes is None:
        return np.reshape(model.predict(test), (-1, 1))
    outputs = np.zeros((len(test), classes))
    outputs[:, np.asarray(model.classes_, int)] = model.predict_proba(test)
    return outputs


def catboost(train, y, test, classes):
    from catboost import CatBoostClassifier, CatBoostRegressor

    (train, test), text = _prepared(train, test)
    kind = CatBoostRegressor if classes is None else CatBoostClassifier
    model = kind(cat_features=text, verbose=0, allow_writing_files=False, thread_count=1)
    return _outputs(model.fit(train, y), test, classes)


def realmlp(train, y, test, classes):
    from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

    (train, test), text = _prepared(train, test)
    settings = {"device": "cpu", "random_state": 0, "n_threads": 1, "verbosity": 0}
    if classes is None:
        model = RealMLP_TD_Regressor(**settings)
    else:  # the settings that its authors give for log loss
        model = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **settings)
    return _outputs(model.fit(train, y, cat_col_names=text), test, classes)


PEERS = {"CatBoost": catboost, "RealMLP": realmlp}
