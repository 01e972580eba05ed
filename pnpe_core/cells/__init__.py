"""`cell_rows`: the rows are split into cells of neighbours, and each cell has a model of its own."""
