"""Signs rendered from drawings: the plate and its wear, the scene around it, and the camera."""
