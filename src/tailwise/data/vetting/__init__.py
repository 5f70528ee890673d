"""Find what a table's cells do not say outright: codes, running numbers, stray targets, and rows that belong together.

`--literal` turns all of it off.
"""
