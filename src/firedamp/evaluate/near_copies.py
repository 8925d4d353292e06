"""Group the rows that are one case written down several times, with small differences."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from firedamp._threads import slices
from firedamp.evaluate.splits import duplicate_groups

_NEIGHBOURS = 20
_VARIED = 0.1
_SEARCHED_DIMENSIONS = 6
# Root mean square differences, in standard deviations: never a copy past the first, and always one within the second.
_FARTHEST, _SURELY = 0.15, 0.02
# The share of rows that may get a partner by chance.
_BY_CHANCE = 0.02
# A group that is larger than this share of the table is a chain through a dense cloud, not one case.
_LARGEST_GROUP = 0.1


def near_copy_groups(table: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Return a group number for each row, shared by its exact and near copies. NaN is a gap."""
    exact = duplicate_groups(table)
    leaders = np.unique(exact, return_index=True)[1]
    distinct = table[leaders]
    codes = np.stack([pd.factorize(column, use_na_sentinel=False)[0] for column in distinct.T], axis=1)
    # The chance that two rows agree in a column. Where it is high, as for a category, agreeing shows nothing.
    agreement = np.array([np.square(np.bincount(column) / len(codes)).sum() for column in codes.T])
    measured = agreement < _VARIED
    if not measured.any():
        return exact
    close, one_changed = _close_pairs(distinct[:, measured]), _pairs_with_one_cell_changed(codes, agreement)
    categories = codes[:, ~measured]
    same_categories = (categories[close[0]] == categories[close[1]]).all(axis=1)
    # One mix tested at several ages also differs in one cell, but then the target differs too.
    same_target = np.abs(np.subtract(*y[leaders][one_changed])) <= _SURELY * y.std()
    first, second = np.concatenate([close[:, same_categories], one_changed[:, same_target]], axis=1)
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(distinct), len(distinct)))
    groups = connected_components(links, directed=False)[1]
    is_chain = np.bincount(groups)[groups] > max(_NEIGHBOURS / 2, _LARGEST_GROUP * len(distinct))
    groups[is_chain] = groups.max() + 1 + np.arange(is_chain.sum())
    return np.unique(groups, return_inverse=True)[1][exact]


def _close_pairs(table: np.ndarray) -> np.ndarray:
    """Rows that are far closer to each other than to their other neighbours, shaped (2, pair)."""
    # Ranks keep a skewed column's small values apart.
    ranks = pd.DataFrame(table).rank()
    points = ((ranks - ranks.mean()) / ranks.std()).fillna(0).to_numpy()
    rows, columns = points.shape
    variances, axes = np.linalg.eigh(points.T @ points)
    projected, count = points @ axes[:, -_SEARCHED_DIMENSIONS:], min(_NEIGHBOURS, rows // 2)
    neighbours = KDTree(projected).query(projected, count + 1, eps=1)[1][:, 1:]
    distances = np.concatenate(
        [
            np.sqrt(np.square(points[part, None] - points[neighbours[part]]).mean(axis=2))
            for part in slices(rows, 1 + 2**16 // columns)
        ]
    )
    # In d dimensions, the chance of a neighbour within a share s of the farthest one's distance is count * s^d.
    dimensions = variances.sum() ** 2 / np.square(variances).sum()
    share = min(0.3, (_BY_CHANCE / count) ** (1 / dimensions))
    reach = np.clip(share * distances.max(axis=1, keepdims=True), _SURELY if dimensions > 3 else 0, _FARTHEST)
    own, place = np.nonzero(distances < reach)
    return np.stack([own, neighbours[own, place]])


def _pairs_with_one_cell_changed(codes: np.ndarray, agreement: np.ndarray) -> np.ndarray:
    """Rows that agree in all other cells, where those are so varied that chance would not do it."""
    hashes = np.random.default_rng(0).integers(2**63, size=codes.shape[1], dtype=np.uint64) * codes.astype(np.uint64)
    total, pairs = hashes.sum(axis=1), [np.empty((2, 0), np.intp)]
    for column in range(codes.shape[1]):
        others = np.delete(agreement, column)
        # Columns with a few values go together too often for their chances to be multiplied.
        if len(codes) * others[others < _VARIED].prod() < _BY_CHANCE:
            _, leaders, groups = np.unique(total - hashes[:, column], return_index=True, return_inverse=True)
            pairs.append(np.stack([np.arange(len(codes)), leaders[groups]]))
    return np.concatenate(pairs, axis=1)
