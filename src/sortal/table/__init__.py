"""Read tables, tell what their columns hold, and encode them as a matrix."""
