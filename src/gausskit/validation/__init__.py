"""Judging models on rows that are held out, and choosing among them."""
