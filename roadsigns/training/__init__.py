"""What the models share: one training loop, its parts, and the files that a model leaves."""
