"""Intervals, tests and variable selection."""
