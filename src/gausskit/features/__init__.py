"""Maps from the columns of a table to the numbers that a model is fitted to."""
