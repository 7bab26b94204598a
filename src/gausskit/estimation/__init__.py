"""The public values for estimation without classification: Gaussian and Moments."""
