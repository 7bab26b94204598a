"""From a source of rows to a fitted model: in one pass, a batch at a time, and with missing cells."""
