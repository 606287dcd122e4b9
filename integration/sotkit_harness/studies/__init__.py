"""Measurements beside the benchmarks: speed, robustness, ablations and tuning."""
