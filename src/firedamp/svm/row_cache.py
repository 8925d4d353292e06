"""Float32 kernel rows for one pair of classes, computed on demand and kept in bounded memory."""

from typing import NamedTuple

import numpy as np

from firedamp._lanes import LANES
from firedamp._numba import exp32, kernel
from firedamp.svm.rbf import TILE, tile_distances


class Source(NamedTuple):
    """Rows sorted by class. ``distances`` is their squared-distance matrix, or empty if not kept."""

    points: np.ndarray
    panels: np.ndarray
    distances: np.ndarray


class RowCache(NamedTuple):
    """The pair's members are the source's rows in two ``spans``, each a (start, stop)."""

    source: Source
    gamma: np.float32
    spans: np.ndarray
    members: np.ndarray
    rows: np.ndarray
    slot_of: np.ndarray
    owner_of: np.ndarray
    next_slot: np.ndarray


def make_cache(source: Source, gamma: float, spans: np.ndarray, max_bytes: int) -> RowCache:
    members = np.concatenate([np.arange(*span) for span in spans])
    size = len(members)
    slots = min(size, max(8, max_bytes // (4 * size)))
    rows = np.empty((slots, size), np.float32)
    empty = np.full(size, -1), np.full(slots, -1), np.zeros(1, np.int64)
    return RowCache(source, np.float32(gamma), spans, members, rows, *empty)


@kernel
def _exponentiate(distances: np.ndarray, gamma: float, out: np.ndarray) -> None:
    for k in range(len(distances)):
        out[k] = exp32(-gamma * np.float32(distances[k]))


@kernel
def compute_row(source: Source, gamma: float, spans: np.ndarray, point: int, out: np.ndarray) -> None:
    """The kernel between any row of the source and the members, bit for bit the same either way."""
    filled = 0
    for side in range(2):
        start, stop = spans[side, 0], spans[side, 1]
        if len(source.distances):
            _exponentiate(source.distances[point][start:stop], gamma, out[filled:])
        else:
            tile = np.empty((1, TILE // LANES, LANES))
            for first in range(start - start % TILE, stop, TILE):
                tile_distances(source.points[point : point + 1], source.panels, first, np.False_, tile)
                skipped = max(0, start - first)
                _exponentiate(
                    tile.reshape(TILE)[skipped : stop - first], gamma, out[filled + first + skipped - start :]
                )
        filled += stop - start


@kernel
def load(cache: RowCache, member: int) -> int:
    """The slot of ``cache.rows`` that holds a member's row, until the next load. Oldest out first."""
    slot = cache.slot_of[member]
    if slot < 0:
        slot = cache.next_slot[0]
        cache.next_slot[0] = (slot + 1) % len(cache.rows)
        if cache.owner_of[slot] >= 0:
            cache.slot_of[cache.owner_of[slot]] = -1
        cache.owner_of[slot], cache.slot_of[member] = member, slot
        compute_row(cache.source, cache.gamma, cache.spans, cache.members[member], cache.rows[slot])
    return slot


@kernel
def load_four(cache: RowCache, members: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    slot_of, (a, b, c, d) = cache.slot_of, (members[0], members[1], members[2], members[3])
    while min(slot_of[a], slot_of[b], slot_of[c], slot_of[d]) < 0:  # loading one may push out another
        for member in members:
            load(cache, member)
    return cache.rows[slot_of[a]], cache.rows[slot_of[b]], cache.rows[slot_of[c]], cache.rows[slot_of[d]]
