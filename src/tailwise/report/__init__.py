"""Scores with intervals, figures, and the HTML page that shows them."""
