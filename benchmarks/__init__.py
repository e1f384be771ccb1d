"""Measurements beside the peers. See docs/benchmarks.md."""
