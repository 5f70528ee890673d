"""The regression task: layers of bins, their weights, and the distribution and focus around the blend."""
