"""Reads what each released format stored, and brings it to the present one."""
