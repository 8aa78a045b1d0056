"""Messages, Python objects and files, as batches of baskets."""
