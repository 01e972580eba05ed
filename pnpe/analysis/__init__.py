"""How good a model is, and what it depends on."""
