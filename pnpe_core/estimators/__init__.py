"""The estimators: they check their input once, at the door, and speak scikit-learn's language."""
