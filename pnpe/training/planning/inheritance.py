"""Fills in a specification from the model that training starts from."""

from collections.abc import Collection
from typing import Any

from pnpe.features.labels import Label, affirmative
from pnpe.tables.cells.words import match_names
from pnpe.tables.profile import Profile
from pnpe.tables.spelling import spell
from pnpe.training.planning.choice import choose_task
from pnpe.training.planning.long_tables import had_defaults
from pnpe.training.planning.recipe import CHOSEN_FIELDS, CHOSEN_PARAMS, shapes_the_fit
from pnpe.training.report import Report
from pnpe.training.specification import Spec, Specification
from pnpe.training.tasks import TASKS, foreign_fields, foreign_params

_OF_THE_TARGET = ("task", "positive_class", "threshold")


def inherit(spec: Spec, parent: Report, data: Profile, has_test_set: bool) -> Spec:
    """What `spec` sets wins, and takes with it whatever of the parent's it would contradict."""
    given = {name: getattr(spec, name) for name in spec.model_fields_set}
    given_params = spec.params.model_dump(exclude_unset=True)
    fields = {name: getattr(parent.request, name) for name in Specification.model_fields if name != "params"}
    params = parent.request.params.model_dump()
    fields["ignore"] = _still_ignored(spec, parent.request, data.by_name())
    if parent.request.threshold is not None and parent.request.positive_class is None:
        fields["positive_class"] = _implied_positive(parent)
    if "search" in given or given_params.keys() & _searched(parent):
        fields.pop("search")
        params |= parent.search.best if parent.search else {}
    if spec.recipe is None:
        is_shaped = shapes_the_fit(spec, takes_nu=given.get("task", parent.task) == "novelty")
        given["recipe"] = "plain" if is_shaped else parent.request.recipe
    if given["recipe"] == "auto":
        _drop(fields, *CHOSEN_FIELDS)
        _drop(params, *CHOSEN_PARAMS, *(["nu"] if parent.request.recipe == "plain" else []))
    if "seed" in given and params["random_state"] == parent.request.seed:
        params.pop("random_state")
    if given_params.get("probability") is False:
        _drop(fields, "threshold")
        _drop(params, "decision")
    if had_defaults(parent):
        _drop(fields, "validation", "refit")
    if has_test_set or given.get("validation") == 0:
        _drop(fields, "validation", "split")
    elif parent.request.validation == 0 and parent.metrics.validation is not None:  # it had a test set
        _drop(fields, "validation")
    if (target := _new_target(spec, parent.request, data)) and parent.task != "novelty":
        _drop(fields, *_OF_THE_TARGET)
        _drop(params, "class_weight")
    search, column = fields.get("search"), data.by_name().get(target or parent.request.sole_target or "")
    if (
        search and search.metric == "roc_auc" and column and column.distinct > 2
    ):  # the default for two classes
        fields["search"] = search.model_copy(update={"metric": None})
    _drop_other_tasks(fields, params, spec, parent, data, target or parent.request.sole_target)
    params_given = spec.params.model_validate(params | given_params)
    return spec.model_validate(fields | given | {"params": params_given})


def _implied_positive(parent: Report) -> Label | None:
    """Earlier releases took a threshold for `classes[1]`, whatever the labels."""
    labels = list(map(spell, parent.classes))
    return None if affirmative(labels) == labels[1] else parent.classes[1]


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


def _new_target(spec: Specification, earlier: Specification, data: Profile) -> str | None:
    target = match_names([spec.sole_target or ""], data.by_name()).get(spec.sole_target or "")
    return None if target == earlier.target else target


def _still_ignored(spec: Specification, earlier: Specification, columns: Collection[str]) -> list[str]:
    """A column that no longer gives the weights does not become a feature."""
    names = list(earlier.ignore)
    if "weight" in spec.model_fields_set and earlier.weight not in (None, spec.weight, *names):
        names.append(str(earlier.weight))
    return [name for name in match_names(names, columns).values() if name != spec.target]


def _drop_other_tasks(
    fields: dict[str, Any],
    params: dict[str, Any],
    spec: Specification,
    parent: Report,
    data: Profile,
    target: str | None,
) -> None:
    name = spec.task if "task" in spec.model_fields_set else fields.get("task", "auto")
    if name == "auto" and target in data.by_name():
        name = choose_task(str(target), data)[0]
    if name not in ("auto", parent.task):
        # A search's metric and ranges belong to its task too.
        _drop(fields, "search", *foreign_fields(TASKS[name]))
        _drop(params, "nu", *foreign_params(TASKS[name]))
    elif parent.task != "novelty":  # nu stands in the place of C, or of a regression's epsilon
        replaced = "C" if parent.task == "classification" else "epsilon"
        if spec.params.nu is not None:
            _drop(fields, "search")
            _drop(params, replaced, "huber")
        elif getattr(spec.params, replaced) is not None or spec.search is not None:
            _drop(params, "nu")
