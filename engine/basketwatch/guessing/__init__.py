"""Guesses the settings for an export, and reads it with them to show what they give."""
