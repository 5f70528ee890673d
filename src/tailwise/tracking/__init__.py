"""All that knows MLflow: runs, the model flavor and the registry."""
