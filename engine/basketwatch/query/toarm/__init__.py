"""TOARM's three phases, and the scan that stands in where they would cost more."""
