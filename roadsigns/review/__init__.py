"""Reviewing a change: the regression gate and sweeps."""
