"""Running exported models. Nothing here imports torch or DVC."""
