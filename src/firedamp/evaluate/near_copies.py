"""Group the rows that are one case written down several times, with small differences."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from firedamp._threads import slices
from firedamp.evaluate.splits import duplicate_groups

_NEIGHBOURS = 20
_VARIED = 0.1
_SEARCHED_DIMENSIONS = 6
_MOST_ROWS_FOR_A_TREE = 3000
# Root mean square differences, in standard deviations: never a copy past the first, and always one within the second.
_FARTHEST, _SURELY = 0.2, 0.02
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
    targets = y[leaders]

    def with_same_target(pairs: np.ndarray) -> np.ndarray:
        return pairs[:, np.abs(targets[pairs[0]] - targets[pairs[1]]) <= _SURELY * y.std()]

    # One mix tested at several ages also differs in one cell, but then the target differs too.
    pairs = [with_same_target(_pairs_with_one_cell_changed(codes, agreement))]
    if measured.any() and len(distinct) > 3:
        # Ranks keep a skewed column's small values apart, and standard scores its large ones.
        readings = pd.DataFrame(distinct[:, measured])
        ranked, plain = (((part - part.mean()) / part.std()).fillna(0) for part in (readings.rank(), readings))
        points = (ranked + plain).to_numpy() / (2 * np.sqrt(measured.sum()))
        close = np.concatenate([_close_pairs(points), _pairs_in_tight_clusters(points)], axis=1)
        other_categories = (codes[close[0]] != codes[close[1]])[:, ~measured].sum(axis=1)
        pairs.append(close[:, other_categories == 0])
        if measured.sum() > 2:  # one face read on another shift
            pairs.append(with_same_target(close[:, other_categories == 1]))
    first, second = np.concatenate(pairs, axis=1)
    links = coo_array((np.ones(len(first), bool), (first, second)), shape=(len(distinct), len(distinct)))
    groups = connected_components(links, directed=False)[1]
    is_chain = np.bincount(groups)[groups] > max(_NEIGHBOURS / 2, _LARGEST_GROUP * len(distinct))
    groups[is_chain] = groups.max() + 1 + np.arange(is_chain.sum())
    return np.unique(groups, return_inverse=True)[1][exact]


def _dimensions(points: np.ndarray) -> float:
    """As many as there are columns if those are independent, and fewer if they move together."""
    variances = np.linalg.eigvalsh(points.T @ points)
    return variances.sum() ** 2 / np.square(variances).sum()


def _close_pairs(points: np.ndarray) -> np.ndarray:
    """Rows that are far closer to each other than to their other neighbours, shaped (2, pair)."""
    rows, columns = points.shape
    axes = np.linalg.eigh(points.T @ points)[1][:, -_SEARCHED_DIMENSIONS:]
    projected, count, dimensions = points @ axes, min(_NEIGHBOURS, rows // 2), _dimensions(points)
    neighbours = KDTree(projected).query(projected, count + 1, eps=1)[1][:, 1:]
    parts = slices(rows, 1 + 2**16 // columns)
    distances = np.concatenate(
        [np.linalg.norm(points[part, None] - points[neighbours[part]], axis=2) for part in parts]
    )
    # In d dimensions, the chance of a neighbour within a share s of the farthest one's distance is count * s^d.
    share = min(0.3, (_BY_CHANCE / count) ** (1 / dimensions))
    reach = np.clip(share * distances.max(axis=1, keepdims=True), _SURELY if dimensions > 3 else 0, _FARTHEST)
    own, place = np.nonzero(distances < reach)
    return np.stack([own, neighbours[own, place]])


def _pairs_in_tight_clusters(points: np.ndarray) -> np.ndarray:
    """Where much of a table is copies, the links of its minimum spanning tree are of two lengths. Keep the short."""
    no_pairs = np.empty((2, 0), np.intp)
    if len(points) > _MOST_ROWS_FOR_A_TREE:
        return no_pairs
    tree = linkage(points, "single")
    lengths = np.log(tree[tree[:, 2] > 0, 2])
    if len(lengths) < 10:
        return no_pairs
    # Otsu's method: the cut that leaves the two kinds farthest apart for their numbers.
    counts, totals = np.arange(1, len(lengths)), np.cumsum(lengths)[:-1]
    apart = (lengths.sum() - totals) / (len(lengths) - counts) - totals / counts
    cut = np.argmax(apart**2 * counts * (len(lengths) - counts))
    # Scattered points have links of varied length too, the more so in few dimensions.
    if apart[cut] < 0.5 + 2.4 / _dimensions(points) or np.median(lengths[: cut + 1]) > np.log(_FARTHEST):
        return no_pairs
    clusters = fcluster(tree, np.exp(lengths[cut]) * (1 + 1e-9), "distance")
    _, leaders, clusters = np.unique(clusters, return_index=True, return_inverse=True)
    return np.stack([np.arange(len(points)), leaders[clusters]])


def _pairs_with_one_cell_changed(codes: np.ndarray, agreement: np.ndarray) -> np.ndarray:
    """Rows that agree in all other cells, where those are so varied that chance would not do it."""
    hashes = np.random.default_rng(0).integers(2**63, size=codes.shape[1], dtype=np.uint64) * codes.astype(np.uint64)
    total, pairs = hashes.sum(axis=1), [np.empty((2, 0), np.intp)]
    for column in range(codes.shape[1]):
        others = np.delete(agreement, column)
        # Columns with a few values go together too often for their chances to be multiplied.
        if len(codes) * others[others < 2.5 * _VARIED].prod() < _BY_CHANCE:
            _, leaders, groups = np.unique(total - hashes[:, column], return_index=True, return_inverse=True)
            pairs.append(np.stack([np.arange(len(codes)), leaders[groups]]))
    return np.concatenate(pairs, axis=1)
