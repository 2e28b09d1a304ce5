"""Finding images of the same physical sign, and keeping them on one side of each split."""
