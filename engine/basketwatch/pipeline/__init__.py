"""The only writer: it applies segments, and works out what is due as time moves."""
