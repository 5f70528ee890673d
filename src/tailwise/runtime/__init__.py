"""What a saved model needs to predict.

A copy of this package travels inside every model under another name. Its modules therefore import
each other relatively, and never import scikit-learn or the rest of tailwise.
"""
