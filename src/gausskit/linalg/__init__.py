"""Arithmetic on plain arrays: blocks and threads, scatter, factors, rank, and the hot kernels."""
