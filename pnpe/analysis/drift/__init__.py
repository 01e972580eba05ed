"""How far new rows, and the predictions for them, are from those of training. It works on counts alone."""
