"""The Optuna study as it is stored."""
