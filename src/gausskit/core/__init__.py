"""Immutable numerical values, from rows to moments to a model that scores."""
