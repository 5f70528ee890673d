"""The scikit-learn estimators. They fit through the ensembles and predict through the runtime."""
