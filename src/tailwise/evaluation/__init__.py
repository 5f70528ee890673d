"""Score and compare any models, and measure drift."""
