"""Models of dynamic systems."""
