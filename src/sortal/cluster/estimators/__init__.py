"""Thin scikit-learn estimators over the plain functions. Jobs never import these."""
