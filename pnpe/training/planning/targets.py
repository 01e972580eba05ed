"""Plans a job of several targets as an ordinary one for each, which ignores the others."""

from collections.abc import Iterable
from typing import Any

from pydantic import ValidationError

from pnpe.errors import Invalid, explain_field, listed
from pnpe.multi_target import naming
from pnpe.tables.cells.words import match_names
from pnpe.tables.joining.profiles import Part, join_profiles
from pnpe.tables.profile import Profile
from pnpe.training.planning.choice import choose_task
from pnpe.training.planning.parameters import lift_fields
from pnpe.training.planning.plan import Plan, find_columns, plan
from pnpe.training.planning.recipe import shapes_the_fit
from pnpe.training.report import Report
from pnpe.training.specification import JOB_PARAMS, TARGET_FIELDS, Params, Spec, Specification
from pnpe.training.tasks import TASKS, foreign_params
from pnpe.training.tasks.classification import count_classes

Fields = dict[str, Any]


def plan_job(spec: Spec, parts: list[Part], test: Profile | None, parent: Report | None) -> Plan[Spec]:
    """As `plan`, for one target or a list."""
    inherits_target = parent is not None and "target" not in spec.model_fields_set
    wanted = parent.request.target if parent and inherits_target else spec.target
    if isinstance(wanted, list):
        return _plan_several(lift_fields(spec), wanted, parts, test, parent)
    if spec.by_target:
        raise Invalid("invalid_request", "`by_target` needs a list as `target`. Give its fields directly.")
    if parent and parent.targets:
        name = match_names([wanted or ""], parent.targets).get(wanted or "", wanted or "")
        parent = _parent_of(name, parent, [])
    return plan(spec, parts, test, parent)


def _plan_several(
    spec: Spec, wanted: list[str], parts: list[Part], test: Profile | None, parent: Report | None
) -> Plan[Spec]:
    gives_ignore = parent is None or "ignore" in spec.model_fields_set
    data = join_profiles(parts, parent.request.ignore if parent and not gives_ignore else spec.ignore)
    names = [column.name for column in find_columns(data, wanted, "target")]
    if repeated := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise Invalid("invalid_request", f"`target` names {listed(repeated)} twice. Name each once.")
    shared = spec.model_dump(include=set(Specification.model_fields) - {"by_target"}, exclude_unset=True)
    if spec.recipe is None and shapes_the_fit(spec):  # also for the targets that the field does not suit
        shared["recipe"] = "plain"
    own = _own_fields(spec, names)
    parents = {name: parent and _parent_of(name, parent, names) for name in names}
    unsuited = {name: _unsuited(name, shared | own[name], parents[name], data) for name in names}
    suit_none = set.intersection(*unsuited.values())  # these stay, to be refused as for one target
    plans = {}
    for name in names:
        fields = _merged(_without(shared, unsuited[name] - suit_none), own[name]) | {"target": name}
        if gives_ignore:
            fields["ignore"] = spec.ignore + [other for other in names if other != name]
        with naming(name):
            plans[name] = plan(_validated(fields), [Part(parts[0].id, data)], test, parents[name])
    members = {name: each.spec for name, each in plans.items()}
    return Plan(_gathered(spec, members), data, plans[names[0]].schema, members)


def _own_fields(spec: Specification, names: list[str]) -> dict[str, Fields]:
    given = spec.by_target or {}
    matches = match_names(given, names)
    if strangers := [name for name in given if name not in matches]:
        raise Invalid("invalid_request", f"`by_target` has {listed(strangers)}, which `target` does not.")
    return {name: {} for name in names} | {matches[name]: fields for name, fields in given.items()}


def _parent_of(name: str, parent: Report, targets: list[str]) -> Report:
    """What one target inherits from. A column that was a target does not become a feature."""
    member = parent.targets.get(name, next(iter(parent.targets.values()))) if parent.targets else parent
    whole = parent.request
    ignore = dict.fromkeys([*whole.ignore, *whole.targets, *targets])
    limits = whole.params.model_dump(include=set(JOB_PARAMS))
    inherited = {
        "name": whole.name,
        "ignore": [column for column in ignore if column != name],
        "params": member.request.params.model_copy(update=limits),
    }
    return member.model_copy(update={"request": member.request.model_copy(update=inherited)})


def _unsuited(name: str, fields: Fields, parent: Report | None, data: Profile) -> set[str]:
    """The fields that this target's kind cannot take."""
    task = fields.get("task", parent.task if parent and parent.request.target == name else "auto")
    if task == "novelty":
        raise Invalid("invalid_request", "Novelty takes one column of labels as `target`, not a list.")
    if task not in ("classification", "regression"):
        task = choose_task(name, data)[0]
    found = {f"params.{each}" for each in foreign_params(TASKS[task])}
    if task == "classification":
        found.add("search.epsilon")
    if task == "regression" or count_classes(data.by_name()[name]) != 2:
        found |= {"positive_class", "threshold"}
    return found


def _without(fields: Fields, paths: Iterable[str]) -> Fields:
    fields = dict(fields)
    for path in paths:
        group, _, name = path.partition(".")
        if not name:
            fields[group] = None
        elif fields.get(group):
            fields[group] = {key: value for key, value in fields[group].items() if key != name}
    return fields


def _merged(shared: Fields, own: Fields) -> Fields:
    return shared | own | {"params": shared.get("params", {}) | own.get("params", {})}


def _validated(fields: Fields) -> Specification:
    try:
        return Specification.model_validate(fields)
    except ValidationError as error:
        detail = " ".join(explain_field(("by_target", *fault["loc"]), fault) for fault in error.errors())
        raise Invalid("invalid_request", detail) from None


def _gathered(spec: Spec, members: dict[str, Specification]) -> Spec:
    """One request that says it all: what the targets share at the top, and the rest in `by_target`."""
    first = next(iter(members.values()))
    dumps = {name: member.model_dump() for name, member in members.items()}
    fields, own = _split(dumps, TARGET_FIELDS, Specification())
    params, own_params = _split(
        {name: dumps[name]["params"] for name in dumps}, Params.model_fields, Params()
    )
    by_target = {
        name: own[name] | ({"params": own_params[name]} if own_params[name] else {}) for name in dumps
    }
    whole = Specification.model_validate(
        first.model_dump()
        | fields
        | {
            "target": list(members),
            "ignore": [name for name in first.ignore if name not in members],
            "params": params,
            "by_target": {name: each for name, each in by_target.items() if each} or None,
        }
    )
    return spec.model_copy(update=dict(whole))


def _split(
    dumps: dict[str, Fields], names: Iterable[str], defaults: Specification | Params
) -> tuple[Fields, dict[str, Fields]]:
    """A value that all have, or else the default, for each name; and each target's departures from those."""
    usual, first = defaults.model_dump(), next(iter(dumps.values()))
    shared = {
        name: first[name] if all(dump[name] == first[name] for dump in dumps.values()) else usual[name]
        for name in names
        if name in first
    }
    return shared, {
        target: {name: dump[name] for name in shared if dump[name] != shared[name]}
        for target, dump in dumps.items()
    }
