"""Work out what a table's columns are: their kinds, their levels and their roles."""
