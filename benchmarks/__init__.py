"""Measurements behind docs/results.md. Run each as `python -m benchmarks.NAME` on an idle machine."""
