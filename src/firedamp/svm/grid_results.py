"""A grid of cross-validation scores, under the names of scikit-learn's ``GridSearchCV``."""

from typing import Any

import numpy as np


class GridResults:
    Cs_: np.ndarray
    gammas_: np.ndarray
    cv_scores_: np.ndarray
    C_: float
    gamma_: float

    @property
    def best_params_(self) -> dict[str, float]:
        """The chosen ``C`` and ``gamma``."""
        return {"C": self.C_, "gamma": self.gamma_}

    @property
    def best_score_(self) -> float:
        """Their cross-validation score."""
        return float(self.cv_scores_[self.Cs_ == self.C_][0, self.gammas_ == self.gamma_][0])

    @property
    def cv_results_(self) -> dict[str, Any]:
        """Columns for a DataFrame: params, param_C, param_gamma, mean_test_score and rank_test_score."""
        Cs, gammas = (axis.ravel() for axis in np.meshgrid(self.Cs_, self.gammas_, indexing="ij"))
        # Rounded, so that equal scores summed in another order still tie.
        losses = np.where(np.isnan(self.cv_scores_), np.inf, -self.cv_scores_).ravel()
        losses = np.array([float(f"{loss:.12g}") for loss in losses])
        return {
            "params": [{"C": C, "gamma": gamma} for C, gamma in zip(Cs.tolist(), gammas.tolist(), strict=True)],
            "param_C": Cs,
            "param_gamma": gammas,
            "mean_test_score": self.cv_scores_.flatten(),
            "rank_test_score": 1 + np.searchsorted(np.sort(losses), losses),
        }
