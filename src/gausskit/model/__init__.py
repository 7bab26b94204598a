"""Immutable values from moments to decisions: covariances, class densities, and the rule that picks."""
