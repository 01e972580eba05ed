"""Fills in a request from the model that its `from_model` names."""

from collections.abc import Collection
from typing import Any

from pnpe.tables.cells.words import match_names
from pnpe.tables.profile import Profile
from pnpe.training.planning.choice import choose_task
from pnpe.training.report import Report
from pnpe.training.specification import TrainRequest
from pnpe.training.tasks import TASKS, foreign_fields, foreign_params

_OF_THE_TARGET = ("task", "positive_class", "threshold")


def inherit(request: TrainRequest, parent: Report, data: Profile) -> TrainRequest:
    """What the request sets wins, and takes with it whatever of the parent's it would contradict."""
    given = {name: getattr(request, name) for name in request.model_fields_set}
    given_params = request.params.model_dump(exclude_unset=True)
    # Going live is never implied.
    fields = {
        name: value for name, value in parent.request if name not in ("promote", "params", "dataset_id")
    }
    params = parent.request.params.model_dump()
    fields["ignore"] = _still_ignored(request, parent.request, data.by_name())
    if "search" in given or given_params.keys() & _searched(parent):
        fields.pop("search")
        params |= parent.search.best if parent.search else {}
    if "seed" in given and params["random_state"] == parent.request.seed:
        params.pop("random_state")
    if given_params.get("probability") is False:
        _drop(fields, "threshold")
        _drop(params, "decision")
    if request.test_dataset_id is not None or given.get("validation") == 0:
        _drop(fields, "validation", "split")
    elif parent.request.test_dataset_id and given.keys() & {"validation", "split", "test_dataset_id"}:
        _drop(fields, "validation", "test_dataset_id")
    if (target := _new_target(request, parent.request, data)) and parent.task != "novelty":
        _drop(fields, *_OF_THE_TARGET)
        _drop(params, "class_weight")
    _drop_other_tasks(fields, params, request, parent, data, target or parent.request.target)
    params_given = request.params.model_validate(params | given_params)
    return TrainRequest.model_validate(fields | given | {"params": params_given})


def _drop(values: dict[str, Any], *names: str) -> None:
    for name in names:
        values.pop(name, None)


def _searched(parent: Report) -> set[str]:
    search = parent.request.search
    return (
        set()
        if search is None
        else {"C", "gamma", *search.grid, *(parent.search.best if parent.search else ())}
    )


def _new_target(request: TrainRequest, earlier: TrainRequest, data: Profile) -> str | None:
    target = match_names([request.target or ""], data.by_name()).get(request.target or "")
    return None if target == earlier.target else target


def _still_ignored(request: TrainRequest, earlier: TrainRequest, columns: Collection[str]) -> list[str]:
    """A column that no longer gives the weights does not become a feature."""
    names = list(earlier.ignore)
    if "weight" in request.model_fields_set and earlier.weight not in (None, request.weight, *names):
        names.append(str(earlier.weight))
    return [name for name in match_names(names, columns).values() if name != request.target]


def _drop_other_tasks(
    fields: dict[str, Any],
    params: dict[str, Any],
    request: TrainRequest,
    parent: Report,
    data: Profile,
    target: str | None,
) -> None:
    name = request.task if "task" in request.model_fields_set else fields.get("task", "auto")
    if name == "auto" and target in data.by_name():
        name = choose_task(data.by_name()[target])[0]
    if name not in ("auto", parent.task):
        # A search's metric and ranges belong to its task too.
        _drop(fields, "search", *foreign_fields(TASKS[name]))
        _drop(params, *foreign_params(TASKS[name]))
