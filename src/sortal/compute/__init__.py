"""Vector kernels, distances and the one way to map over blocks of rows."""
