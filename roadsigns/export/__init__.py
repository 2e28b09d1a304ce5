"""From trained models to one file that stands alone."""
