"""Gaussian estimation and discriminant analysis."""
