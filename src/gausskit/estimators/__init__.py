"""Thin scikit-learn shells around the engine."""
