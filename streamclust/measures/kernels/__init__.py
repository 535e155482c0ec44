"""The compiled loops. Numba costs 100 MB and a third of a second, so import these late."""
