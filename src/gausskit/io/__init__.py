"""The ways in and out: arrays, data frames, files, Dask collections and the model file."""
