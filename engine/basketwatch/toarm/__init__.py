"""TOARM: exact answers for any contexts and period, from the pattern relation."""
