"""A table's columns, or a request's rows, to the matrix that an SVM takes."""
