"""What drives git and DVC: the plan, `init`, `upgrade`, `check` and `sweep`."""
