"""The upper tail of the hypergeometric distribution."""

import math

import numpy as np

from streamclust.arrays import Array


def _log_choose(n: Array, k: Array) -> Array:
    log_gamma = np.vectorize(math.lgamma, otypes=[float])
    logs: Array = log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)
    return logs


def _falling_tail(hits: Array, drawn: Array, marked: Array, total: int) -> Array:
    """From past the mode, where the terms only shrink."""
    tail, rows = np.zeros(len(hits)), np.flatnonzero(hits <= np.minimum(drawn, marked))
    k, n, m = (column[rows].astype(np.float64) for column in (hits, drawn, marked))
    term = np.exp(_log_choose(m, k) + _log_choose(total - m, n - k) - _log_choose(total + 0 * n, n))
    while len(rows):
        tail[rows] += term
        term = term * (m - k) * (n - k) / ((k + 1) * (total - m - n + k + 1))
        matters = term > 1e-17 * tail[rows]
        rows, term, k, n, m = (column[matters] for column in (rows, term, k + 1, n, m))
    return tail


def at_least(hits: Array, drawn: Array, marked: Array, total: int) -> Array:
    """The chance of so many marked items or more among those drawn from `total`."""
    high = hits * float(total) > drawn * marked.astype(np.float64)
    chances, low = np.empty(len(hits)), ~high
    chances[high] = _falling_tail(hits[high], drawn[high], marked[high], total)
    misses = drawn[low] - hits[low] + 1
    chances[low] = 1 - _falling_tail(misses, drawn[low], total - marked[low], total)
    return chances.clip(0, 1)
