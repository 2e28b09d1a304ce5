"""The stages' own functions on a user's data, without a project: `train`, `evaluate` and `audit`."""
