"""Checks a request's parameters and search against its task, and fills in their defaults."""

from pnpe.errors import Invalid
from pnpe.tables.profile import ColumnProfile
from pnpe.training.specification import Params, Search, TrainRequest
from pnpe.training.tasks import Task, foreign_fields, foreign_params

_KERNELS_WITH = {"gamma": ("rbf", "poly", "sigmoid"), "degree": ("poly",), "coef0": ("poly", "sigmoid")}


def lift_fields(request: TrainRequest) -> TrainRequest:
    """`positive_class` and `threshold` may come inside `params`."""
    lifted = {}
    for name in ("positive_class", "threshold"):
        if (value := getattr(request.params, name)) is not None:
            if getattr(request, name) not in (None, value):
                raise Invalid("invalid_request", f"`{name}` and `params.{name}` differ. Give only one.")
            lifted[name] = value
    return request.model_copy(update=lifted)


def resolve_params(request: TrainRequest, task: Task, reason: str | None) -> Params:
    """`reason` says why the task is what it is, unless the request chose it."""
    params = request.params
    foreign = [name for name in foreign_fields(task) if getattr(request, name) is not None]
    foreign += [
        f"params.{name}"
        for name in foreign_params(task)
        if getattr(params, name) != Params.model_fields[name].default
    ]
    if request.search and request.search.epsilon and "epsilon" not in task.own_params:
        foreign.append("search.epsilon")
    if foreign:
        advice = f"{reason} Leave it out, or set `task`." if reason else "Leave it out."
        raise Invalid("invalid_request", f"`{foreign[0]}` does not apply to {task.name}. {advice}")
    defaults = {**task.own_params, "random_state": request.seed}
    return Params.model_validate(defaults | params.model_dump(exclude_none=True))


def resolve_search(request: TrainRequest, task: Task, target: ColumnProfile, most: int) -> Search | None:
    search, kernel = request.search, request.params.kernel
    if search is None:
        return None
    if search.size > most:
        raise Invalid(
            "invalid_request",
            f"`search` has {search.size:,} combinations, over the limit of {most:,}. "
            "Give fewer values, or raise PNPE_MAX_GRID_SIZE.",
        )
    for name, kernels in _KERNELS_WITH.items():
        if name in search.grid and kernel not in kernels:
            raise Invalid(
                "invalid_request", f"`search.{name}`: the {kernel} kernel has no {name}. Leave it out."
            )
    return search.model_copy(update={"metric": task.search_metric(search, target)})
