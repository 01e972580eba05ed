"""Which recipe a specification gets."""

from collections.abc import Collection
from typing import Any

from pnpe.errors import Invalid
from pnpe.training.specification import Params, Spec, Specification

# The auto recipe chooses these itself.
CHOSEN_FIELDS = ("search", "scale")
CHOSEN_PARAMS = (
    "kernel",
    "C",
    "gamma",
    "degree",
    "coef0",
    "epsilon",
    "huber",
    "class_weight",
    "pre_extraction",
)
NOVEL_SHARE = 0.05


def shapes_the_fit(spec: Specification, takes_nu: bool = False) -> bool:
    """Whether it sets something that only the plain recipe takes, or takes in another sense."""
    given = spec.params.model_dump(exclude_unset=True, exclude_none=True)
    return (
        spec.search is not None
        or "scale" in spec.model_fields_set
        or not given.keys().isdisjoint(CHOSEN_PARAMS)
        or ("nu" in given and not takes_nu)
        or given.get("probability") is False
        or given.get("decision") == "score"
    )


def with_recipe(spec: Spec) -> Spec:
    if spec.recipe is None:
        return spec.model_copy(update={"recipe": "plain" if shapes_the_fit(spec) else "auto"})
    changed = _changed(spec, CHOSEN_FIELDS) + [
        f"params.{name}" for name in _changed(spec.params, CHOSEN_PARAMS)
    ]
    if spec.recipe == "auto" and changed:
        raise Invalid(
            "invalid_request",
            f'`{changed[0]}` is for the plain recipe: "auto" makes that choice itself. '
            'Leave it out, or set `recipe` to "plain".',
        )
    return spec


def auto_params(params: Params, own: Collection[str]) -> dict[str, Any]:
    """In place of a task's defaults, whose names are `own`."""
    values = {
        "nu": params.nu or NOVEL_SHARE,
        "probability": True,
        "decision": "probability",
        "C": None,
        "epsilon": None,
    }
    return {name: value for name, value in values.items() if name in own}


def _changed(given: Specification | Params, names: tuple[str, ...]) -> list[str]:
    return [name for name in names if getattr(given, name) != type(given).model_fields[name].default]
