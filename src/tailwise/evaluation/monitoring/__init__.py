"""Whether later rows, and their outcomes, are still what a model was fitted for."""
