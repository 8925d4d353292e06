"""Sequential minimal optimisation of one two-class problem.

With signed coefficients ``beta`` (``y * alpha``), which sum to zero within ``[lower, upper]``, and
``residual = y - K beta``, the optimum is reached when no coefficient that can rise has a larger
residual than one that can fall. The excess is the gap, and libsvm's ``tol`` bounds the same number.

Each round picks a working set of the coefficients that can still move, takes second-order SMO steps
on it (Fan, Chen and Lin 2005) in float32, and then updates every residual in float64. So rounding
does not build up, settled rows cost nothing, and no round needs the whole kernel matrix.
"""

from typing import NamedTuple

import numpy as np

from firedamp._numba import kernel
from firedamp.svm.row_cache import RowCache, load, load_four

# A float's low bits are swapped for its index, so that a vectorised integer max is an argmax.
WORKING_SET = 1024
_INDEX = np.int32(WORKING_SET - 1)
_VALUE = np.int32(-WORKING_SET)
_VECTOR = 32
_MOST_FREE = 5 * WORKING_SET // 8
_MIN_CURVATURE = np.float32(1e-12)


class Problem(NamedTuple):
    lower: np.ndarray
    upper: np.ndarray
    beta: np.ndarray
    residual: np.ndarray


class Control(NamedTuple):
    """``stop[0]`` is set from another thread to end the solve; ``block`` is the working set's kernel.

    ``steps[0]`` counts the steps of all solves so far.
    """

    max_steps: int
    stop: np.ndarray
    block: np.ndarray
    steps: np.ndarray


def make_control(max_steps: int, stop: np.ndarray, size: int) -> Control:
    block = np.empty((min(size, WORKING_SET) + _VECTOR) ** 2, np.float32)
    return Control(max_steps, stop, block, np.zeros(1, np.int64))


@kernel
def _extremes(problem: Problem) -> tuple[float, float]:
    lower, upper, beta, residual = problem
    highest, lowest = -np.inf, np.inf
    for k in range(len(beta)):
        highest = max(highest, residual[k] if beta[k] < upper[k] else -np.inf)
        lowest = min(lowest, residual[k] if beta[k] > lower[k] else np.inf)
    return highest, lowest


@kernel
def intercept(problem: Problem) -> float:
    lower, upper, beta, residual = problem
    total, free = 0.0, 0
    for k in range(len(beta)):
        is_free = (lower[k] < beta[k]) & (beta[k] < upper[k])
        total += residual[k] * is_free
        free += is_free
    if free:
        return total / free
    highest, lowest = _extremes(problem)
    # A fold can lack one class of the pair, or both; then the class that is present wins.
    if np.isinf(highest) or np.isinf(lowest):
        return np.isfinite(highest) - 1.0 * np.isfinite(lowest)
    return (highest + lowest) / 2


@kernel
def _threshold(room: np.ndarray, residual: np.ndarray, sign: float, low: float, high: float, places: int) -> float:
    """Bisect for a signed residual that little more than ``places`` rows exceed."""
    for _ in range(10):
        middle, count = (low + high) / 2, 0
        for k in range(len(residual)):
            count += room[k] & (sign * residual[k] >= middle)
        if count > places:
            low = middle
        else:
            high = middle
    return low


@kernel
def _choose(problem: Problem, highest: float, lowest: float, turn: int, chosen: np.ndarray) -> int:
    """Fill ``chosen`` with all that could join a violating pair or, if too many, with the worst.

    The worst lie close together, and mending them alone upsets other places. So free coefficients, which span
    the boundary, go with them: all, or an even sample that moves on with each ``turn``.
    """
    lower, upper, beta, residual = problem
    size = len(beta)
    rises, falls = np.empty(size, np.bool_), np.empty(size, np.bool_)
    count = free = 0
    for k in range(size):
        rises[k] = (beta[k] < upper[k]) & (residual[k] >= lowest)
        falls[k] = (beta[k] > lower[k]) & (residual[k] <= highest)
        count += rises[k] | falls[k]
        free += rises[k] & falls[k]
    if count <= WORKING_SET:
        count = 0
        for k in range(size):
            chosen[count] = k
            count += rises[k] | falls[k]
        return count

    count, sampled = 0, min(free, _MOST_FREE)
    credit = turn * _MOST_FREE % max(1, free)
    for k in range(size):
        if rises[k] & falls[k]:
            credit += sampled
            if credit >= free:
                credit -= free
                rises[k] = falls[k] = False
                chosen[count] = k
                count += 1

    places = (WORKING_SET - count) // 2
    above = _threshold(rises, residual, 1.0, lowest, highest, places)
    below = -_threshold(falls, residual, -1.0, -highest, -lowest, places)
    # The two extremes keep a place, whatever ties come before them.
    rising = falling = 1
    has_highest = has_lowest = False
    for k in range(size):
        if rises[k] and not has_highest and residual[k] == highest:
            has_highest = True
        elif falls[k] and not has_lowest and residual[k] == lowest:
            has_lowest = True
        elif rises[k] and residual[k] >= above and rising < places:
            rising += 1
        elif falls[k] and residual[k] <= below and falling < places:
            falling += 1
        else:
            continue
        chosen[count] = k
        count += 1
    return count


@kernel
def _gather(cache: RowCache, chosen: np.ndarray, index: int, out: np.ndarray) -> None:
    row = cache.rows[load(cache, chosen[index])]
    for k in range(len(chosen)):
        out[k] = row[chosen[k]]
    for k in range(len(chosen), len(out)):
        out[k] = 0


@kernel
def _steps(
    cache: RowCache, problem: Problem, chosen: np.ndarray, block: np.ndarray, lowest: float, goal: float
) -> tuple[np.ndarray, int]:
    """SMO on the working set until its gap is under ``goal``: the new coefficients, and the steps taken."""
    count = len(chosen)
    width = -(-count // _VECTOR) * _VECTOR
    rows = block[: count * width].reshape(count, width)
    gathered = np.zeros(count, np.bool_)
    beta, lower, upper = np.empty(count), np.empty(count), np.empty(count)
    residual = np.zeros(width, np.float32)
    rises, falls = np.zeros(width, np.int32), np.zeros(width, np.int32)
    i = 0
    for k in range(count):
        member = chosen[k]
        beta[k], lower[k], upper[k] = problem.beta[member], problem.lower[member], problem.upper[member]
        residual[k] = problem.residual[member] - lowest  # near zero, float32 is precise enough for any tol
        rises[k], falls[k] = _VALUE * (beta[k] < upper[k]), _VALUE * (beta[k] > lower[k])
        if rises[k] and (not rises[i] or residual[k] > residual[i]):
            i = k

    taken = 0
    while taken < 10 * count:
        if not gathered[i]:
            _gather(cache, chosen, i, rows[i])
            gathered[i] = True
        top, best, widest = residual[i], np.int32(0), np.int32(0)
        for k in range(width):
            excess = top - residual[k]
            gain = excess * abs(excess) / (np.float32(1) - rows[i, k] + _MIN_CURVATURE)
            best = max(best, np.int32(np.float32(gain).view(np.int32) & falls[k] | k))
            widest = max(widest, np.int32(np.float32(excess).view(np.int32) & falls[k]))
        gap = np.int32(widest).view(np.float32)
        if gap < goal or best <= _INDEX:
            break
        j = best & _INDEX
        if not gathered[j]:
            _gather(cache, chosen, j, rows[j])
            gathered[j] = True

        room_i, room_j = upper[i] - beta[i], beta[j] - lower[j]
        step = min((top - residual[j]) / (2.0 - 2.0 * rows[i, j] + _MIN_CURVATURE), room_i, room_j)
        beta[i] = upper[i] if step == room_i else beta[i] + step
        beta[j] = lower[j] if step == room_j else beta[j] - step
        rises[i], falls[i] = _VALUE * (step < room_i), _VALUE
        rises[j], falls[j] = _VALUE, _VALUE * (step < room_j)
        taken += 1

        floor, move, best = top - gap, np.float32(step), np.int32(0)
        for k in range(width):
            residual[k] -= move * (rows[i, k] - rows[j, k])
            best = max(best, np.int32(np.float32(residual[k] - floor).view(np.int32) & rises[k] | k))
        if best <= _INDEX:
            break
        i = int(best & _INDEX)
    return beta, taken


@kernel
def assign(cache: RowCache, problem: Problem, member: int, value: float) -> None:
    """Set one coefficient, and keep every residual true."""
    change, residual = value - problem.beta[member], problem.residual
    problem.beta[member] = value
    row = cache.rows[load(cache, member)]
    for k in range(len(row)):
        residual[k] -= change * row[k]


@kernel
def _assign_changed(cache: RowCache, problem: Problem, members: np.ndarray, beta: np.ndarray) -> None:
    """``assign``, four at a time: the rows come from main memory, which delivers several at once sooner."""
    group, changes, count, residual = np.empty(4, np.uint32), np.empty(4), 0, problem.residual
    for k in range(len(members)):
        if beta[k] != problem.beta[members[k]]:
            group[count], changes[count], count = members[k], beta[k] - problem.beta[members[k]], count + 1
            problem.beta[members[k]] = beta[k]
        if count == 4 or (count and k == len(members) - 1):
            for spare in range(count, 4):
                group[spare], changes[spare] = group[0], 0
            a, b, c, d = load_four(cache, group)
            p, q, r, s, count = changes[0], changes[1], changes[2], changes[3], 0
            for row in range(len(residual)):
                residual[row] = residual[row] - p * a[row] - q * b[row] - r * c[row] - s * d[row]


@kernel
def solve(cache: RowCache, problem: Problem, tol: float, control: Control) -> bool:
    """Improve ``problem`` in place, from wherever it stands, and say whether it converged."""
    chosen = np.empty(WORKING_SET + 1, np.uint32)
    steps = 0
    while True:
        highest, lowest = _extremes(problem)
        if highest - lowest < tol or steps >= control.max_steps or control.stop[0]:
            return highest - lowest < tol
        members = chosen[: _choose(problem, highest, lowest, steps, chosen)]
        goal = max(0.9 * tol, 0.2 * (highest - lowest))
        beta, taken = _steps(cache, problem, members, control.block, lowest, goal)
        if taken == 0:
            return False
        steps += taken
        control.steps[0] += taken
        _assign_changed(cache, problem, members, beta)
