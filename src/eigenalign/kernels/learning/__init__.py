"""A kernel whose leading eigenvectors are turned towards the target."""
