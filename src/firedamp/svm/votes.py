"""From one decision value per pair of classes to a score and a probability per class.

Decisions are (row, pair), with the pairs in the order (0, 1), (0, 2), ..., (1, 2), ...; a positive value favours
the pair's first class.
"""

import numpy as np

from firedamp._numba import kernel


@kernel
def pairs_with(own: int, classes: int) -> np.ndarray:
    """Where the pairs of ``own`` with each other class lie."""
    pairs = np.empty(classes - 1, np.int64)
    for place in range(classes - 1):
        first, second = (place, own) if place < own else (own, place + 1)
        pairs[place] = first * (2 * classes - first - 1) // 2 + second - first - 1
    return pairs


@kernel
def class_scores(decisions: np.ndarray, classes: int) -> np.ndarray:
    """Votes, with ties broken by the summed decision values: scikit-learn's one-against-rest form."""
    scores = np.empty((len(decisions), classes))
    for own in range(classes):
        pairs = pairs_with(own, classes)
        for row in range(len(decisions)):
            votes, confidence = 0, 0.0
            for place in range(classes - 1):
                decision, is_first = decisions[row, pairs[place]], place >= own
                votes += (decision >= 0) == is_first
                confidence += decision if is_first else -decision
            scores[row, own] = votes + confidence / (3 * (abs(confidence) + 1))
    return scores


@kernel
def class_probabilities(decisions: np.ndarray, slopes: np.ndarray, classes: int) -> np.ndarray:
    """Couple pairwise odds as Price et al. (1995) do: 1 / p_i = 1 + the sum of the odds against i.

    Where the pairs contradict each other that can rank another class above the winner of the vote.
    The winner is then lifted just past it, so that probabilities always agree with predictions.
    """
    scores, shares = class_scores(decisions, classes), np.empty((len(decisions), classes))
    for own in range(classes):
        pairs = pairs_with(own, classes)
        for row in range(len(decisions)):
            against = 0.0
            for place in range(classes - 1):
                log_odds = decisions[row, pairs[place]] * slopes[pairs[place]]
                against += np.exp(min(-log_odds if place >= own else log_odds, 600.0))
            shares[row, own] = 1 / (1 + against)
    for row in range(len(decisions)):
        winner, total = scores[row].argmax(), 0.0
        for other in range(classes):
            if other != winner:
                shares[row, winner] = max(shares[row, winner], shares[row, other] * (1 + 1e-12))
                total += shares[row, other]
        total += shares[row, winner]
        for own in range(classes):
            shares[row, own] /= total
    return shares
