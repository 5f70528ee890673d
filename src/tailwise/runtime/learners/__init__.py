"""Fitted learners."""
