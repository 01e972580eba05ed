"""Checks a request's parameters and search against its task, and fills in their defaults."""

from pnpe.errors import Invalid
from pnpe.tables.profile import ColumnProfile
from pnpe.training.planning.recipe import auto_params
from pnpe.training.specification import Params, Search, Spec, Specification
from pnpe.training.tasks import Task, foreign_fields, foreign_params
from pnpe_core.kernels.functions import kernel_class


def lift_fields(spec: Spec) -> Spec:
    """`positive_class` and `threshold` may come inside `params`."""
    lifted = {}
    for name in ("positive_class", "threshold"):
        if (value := getattr(spec.params, name)) is not None:
            if getattr(spec, name) not in (None, value):
                raise Invalid("invalid_request", f"`{name}` and `params.{name}` differ. Give only one.")
            lifted[name] = value
    return spec.model_copy(update=lifted)


def resolve_params(spec: Specification, task: Task, reason: str | None) -> Params:
    """`reason` says why the task is what it is, unless the request chose it."""
    params = spec.params
    foreign = [name for name in foreign_fields(task) if getattr(spec, name) is not None]
    foreign += [
        f"params.{name}"
        for name in foreign_params(task)
        if getattr(params, name) != Params.model_fields[name].default
    ]
    if spec.search and spec.search.epsilon and "epsilon" not in task.own_params:
        foreign.append("search.epsilon")
    if params.nu is not None and task.name != "novelty":
        if spec.recipe == "auto":
            raise Invalid("invalid_request", f'For {task.name}, `params.nu` needs `recipe` "plain".')
        if clashing := foreign + ["params.huber"] * (params.huber is not None):
            raise Invalid(
                "invalid_request",
                f"`{clashing[0]}` does not apply to {task.name} with `params.nu`. Leave one out.",
            )
    if foreign:
        advice = f"{reason} Leave it out, or set `task`." if reason else "Leave it out."
        raise Invalid("invalid_request", f"`{foreign[0]}` does not apply to {task.name}. {advice}")
    defaults = {**task.own_params, "random_state": spec.seed}
    chosen = auto_params(params, task.own_params) if spec.recipe == "auto" else {}
    return Params.model_validate(defaults | params.model_dump(exclude_none=True) | chosen)


def resolve_search(spec: Specification, task: Task, target: ColumnProfile) -> Search | None:
    search, kernel = spec.search, spec.params.kernel
    if search is None:
        return None
    for name in ("gamma", "degree", "coef0"):
        if name in search.grid and name not in kernel_class(kernel).parameters():
            raise Invalid(
                "invalid_request", f"`search.{name}`: the {kernel} kernel has no {name}. Leave it out."
            )
    return search.model_copy(update={"metric": task.search_metric(search, target)})
