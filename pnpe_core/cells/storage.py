"""A model's cells as the arrays of a model file, which is not trusted."""

import numpy as np

from pnpe_core.cells.coordinates import LEVEL, SQUARED, Coordinates
from pnpe_core.cells.model import CellModel, Cells, bias_counts
from pnpe_core.cells.routing import Tree
from pnpe_core.model import KernelModel

_PREFIX = "cell_"
_OWN = "owners", "sizes", "biases"
_INDICES = "columns", "kinds", "children", "owners", "sizes"
_MOST_ROWS = 1 << 40  # so that no sum of sizes overflows


def cell_arrays(model: KernelModel) -> dict[str, np.ndarray]:
    if not isinstance(model, CellModel):
        return {}
    cells = model.cells
    arrays = (
        cells.coordinates._asdict() | cells.tree._asdict() | {name: getattr(cells, name) for name in _OWN}
    )
    return {_PREFIX + name: array for name, array in arrays.items()}


def with_cells(model: KernelModel, arrays: dict[str, np.ndarray], width: int) -> KernelModel:
    """The model as it is, if the file has no cells. Its own arrays have been checked."""
    claims = model.certificate.scope == "cells", model.certificate.cells, model.certificate.cells_with_bases
    if claims == (False, None, None) and not any(name.startswith(_PREFIX) for name in arrays):
        return model

    def read(names: tuple[str, ...]) -> list[np.ndarray]:
        kinds = (np.int64 if name in _INDICES else np.float64 for name in names)
        stored = (arrays[_PREFIX + name] for name in names)
        return [array.astype(kind, "C", "safe") for array, kind in zip(stored, kinds, strict=True)]

    cells = Cells(Coordinates(*read(Coordinates._fields)), Tree(*read(Tree._fields)), *read(_OWN))
    if not (_can_route(cells.coordinates, cells.tree, width) and _fit_together(cells, model)):
        raise ValueError("its cells are not valid")
    return CellModel(**model.__getstate__(), cells=cells)


def _can_route(coordinates: Coordinates, tree: Tree, width: int) -> bool:
    """The compiled loop checks no index, and would not leave a cycle."""
    (columns, kinds, origins, scales), (children, centres, offsets) = coordinates, tree
    count, nodes = len(columns), len(offsets)
    return bool(
        all(array.shape == (count,) for array in coordinates)
        and (children.shape, centres.shape, offsets.shape) == ((nodes + 1,), (count, nodes), (nodes,))
        and all(np.isfinite(array).all() for array in (origins, scales, centres, offsets))
        and ((columns >= 0) & (columns < width) & (kinds >= SQUARED) & (kinds <= LEVEL)).all()
        and (np.diff(columns) >= 0).all()
        and (children[0], children[-1]) == (1, nodes)
        and ((children[:-1] > np.arange(nodes)) & (children[:-1] <= children[1:])).all()
    )


def _fit_together(cells: Cells, model: KernelModel) -> bool:
    count, sizes, certificate = len(cells.tree.leaves), cells.sizes, model.certificate
    return bool(
        (certificate.scope, certificate.cells) == ("cells", count)
        and certificate.cells_with_bases in range(count + 1)
        and sizes.shape == (count, len(model.counts))
        and ((sizes >= 0) & (sizes < _MOST_ROWS)).all()
        and sizes.any(axis=1).all()
        and np.count_nonzero(sizes.any(axis=0)) >= min(len(model.counts), 2)
        and cells.owners.shape == model.support.shape
        and ((cells.owners >= 0) & (cells.owners < count)).all()
        and cells.biases.shape == (bias_counts(sizes).sum(),)
        and np.isfinite(cells.biases).all()
    )
