"""Timings and peak memory of whole commands, each beside its peer. See docs/benchmarks.md."""
