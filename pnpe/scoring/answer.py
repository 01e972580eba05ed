"""All that a model says of some rows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pnpe.features.inputs import Inputs
from pnpe.scoring.predictor import Outputs


class Addition(ABC):
    """What an option adds to each row's prediction."""

    @abstractmethod
    def by_row(self) -> Iterable[Any]:
        """A JSON value for each row."""

    @abstractmethod
    def columns(self) -> dict[str, np.ndarray]:
        """The same for a scored file. Users' text in a cell has been through `output.as_text`."""


class Answer(NamedTuple):
    inputs: Inputs
    outputs: Outputs  # with the labels of the request's own cut
    warnings: list[str]
    additions: dict[str, Addition]  # by their field in the JSON

    def columns(self) -> dict[str, np.ndarray]:
        return {name: cells for each in self.additions.values() for name, cells in each.columns().items()}
