"""The demo: a real year of grocery sales, and a tour of what is in it."""
