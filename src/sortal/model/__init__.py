"""What a fitted model is, and applying it to a block of rows."""
