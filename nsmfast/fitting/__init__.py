"""From measured data to a model."""
