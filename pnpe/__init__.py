"""Tables in, a certified kernel SVM out."""
