"""The report: what is computed, what it means in words, and the page that shows both."""
