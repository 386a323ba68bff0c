"""Predictors for arrays: fitted by scikit-learn, and kept as plain arrays."""
