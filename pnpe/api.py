"""`train` and `load`, the two ways to a model."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pnpe.data import Data, parse, validated
from pnpe.errors import Invalid
from pnpe.files import FilePath
from pnpe.model import Model
from pnpe.progress import describe, display
from pnpe.scoring.predictor import TablePredictor
from pnpe.tables.joining.profiles import Part
from pnpe.tables.joining.tables import join_tables
from pnpe.tables.options import Expected
from pnpe.training.job import TrainingData, TrainingJob
from pnpe.training.multi_target import train_each
from pnpe.training.planning.names import name_after
from pnpe.training.planning.targets import plan_job
from pnpe.training.progress import JobProgress
from pnpe.training.specification import Specification


def train(
    data: Data | list[Data],
    target: str | Sequence[str] | None = None,
    *,
    test: Data | None = None,
    from_model: Model | FilePath | None = None,
    progress: bool | Callable[[JobProgress], None] = True,
    started: float | None = None,
    **fields: Any,
) -> Model:
    """Trains a model on a table, in this process.

    Args:
        data: A pandas, Polars or Arrow table, a path, or what `pnpe.read` gave. A list's rows are joined.
        target: The column to predict. A list gives one model made of one for each.
        test: A table to take the metrics from, in place of held-out rows.
        from_model: A model, or its file, whose fields to inherit and whose support vectors to start from.
        progress: Whether to show progress in a terminal or a notebook. A function gets the reports instead,
            and stops the job by raising.
        started: The `time.monotonic()` from which `max_seconds` counts. By default, that of the call.
        **fields: Those of `POST /train` that need no service, such as `task`, `ignore`, `split` and `params`.

    Raises:
        pnpe.Error: The data or the fields will not do. Its `code` says which.

    >>> import pnpe
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> model = pnpe.train(flowers, target="target")
    >>> model.predict(flowers.iloc[[0, 60, 120]]).to_dict()
    {0: 0, 60: 1, 120: 2}
    >>> model.certificate.converged
    True
    """
    started = time.monotonic() if started is None else started
    spec = validated(Specification, fields if target is None else fields | {"target": target})
    parent = from_model if from_model is None or isinstance(from_model, Model) else load(from_model)
    with display(progress is True) as show:
        show("Reading the table", None)
        parts = [parse(each).for_training() for each in (data if isinstance(data, list | tuple) else [data])]
        if not parts:
            raise Invalid("invalid_request", "Give at least one table to train on.")
        tested = None if test is None else parse(test, expected=Expected(labelled=True))
        if spec.name is None and parent is None and parts[0].name is not None:
            spec = spec.model_copy(update={"name": name_after(parts[0].name)})
        profiles = [
            Part(part.name or f"table {number}", part.profile) for number, part in enumerate(parts, 1)
        ]
        planned = plan_job(
            spec, profiles, tested.profile if tested else None, parent.report if parent else None
        )
        table = join_tables([part.table for part in parts], [part.profile for part in parts], planned.profile)
        loaded = TrainingData(table, planned.profile, tested.table if tested else None, None)
        on_progress = progress if callable(progress) else lambda report: show(*describe(vars(report)))
        if planned.members is None:
            loaded = replace(loaded, parent=_start(parent, planned.spec.sole_target))
            return Model(*TrainingJob(planned.spec, loaded, on_progress, started).run())
        starts = {name: _start(parent, name, only_its_own=True) for name in planned.members}
        trained = train_each(planned.members, loaded, starts, on_progress, started)
        return Model.of_targets({name: Model(*each) for name, each in trained.items()}, planned.spec)


def _start(parent: Model | None, target: str | None, only_its_own: bool = False) -> TablePredictor | None:
    """The model whose support vectors a target starts from."""
    if parent is not None and parent.targets:
        parent = parent.targets.get(str(target))
    return (
        None
        if parent is None or (only_its_own and parent.report.request.target != target)
        else parent.predictor
    )


def load(path: FilePath) -> Model:
    """Opens a file that `Model.save` wrote or the service exported. Nothing in it is run or unpickled.

    >>> import pnpe
    >>> from sklearn.datasets import load_iris
    >>> pnpe.train(load_iris(as_frame=True).frame, target="target").save("iris.pnpe")
    >>> pnpe.load("iris.pnpe").classes
    [0, 1, 2]
    """
    return Model.from_bytes(Path(path).expanduser().read_bytes())
