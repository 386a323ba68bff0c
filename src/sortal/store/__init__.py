"""The model file and the output folder."""
