"""Modules that stand in for ones written in C. `_vbash.missing` imports each under its bare name."""
