"""What a fit is made from: a schema of columns, immutable rows and batches, sources, and samples."""
