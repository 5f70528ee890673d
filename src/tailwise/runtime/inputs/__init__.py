"""From cells to the numbers that a model reads."""
