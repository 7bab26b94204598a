"""The model file: a container of bytes, and a named section for each part of a fitted model."""
