"""Algorithms on the core values: fitting, EM, leave-one-out, tuning and canonical axes."""
