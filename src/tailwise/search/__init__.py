"""The search over designs: its options, space, budget and trials. All that knows Optuna is here."""
