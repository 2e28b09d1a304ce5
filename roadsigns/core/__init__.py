"""What every stage shares: errors, params, progress, images and arrays on disk."""
