"""Training the finder: a small network that finds signs in whole photos, and leaves naming them to others."""
