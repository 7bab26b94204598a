"""What each column of a table is to a model. One rule serves frames, files and clusters."""
