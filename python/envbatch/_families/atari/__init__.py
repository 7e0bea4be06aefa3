"""ale-py's games."""
