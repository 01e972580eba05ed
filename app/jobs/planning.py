"""Looks up what a training request names, and resolves the request against it."""

from dataclasses import replace

from app.datasets import service as datasets
from app.db.engine import Database
from app.ids import is_model_name
from app.models import service as models
from app.models.schemas import Model
from app.settings import Settings
from app.specification import TrainRequest
from pnpe.errors import Invalid, TooLarge
from pnpe.tables.joining.profiles import Part
from pnpe.training.planning.names import name_after
from pnpe.training.planning.plan import Plan
from pnpe.training.planning.targets import plan_job


def resolve(database: Database, settings: Settings, request: TrainRequest) -> Plan[TrainRequest]:
    parent = None if request.from_model is None else models.get(database, request.from_model)
    if parent is not None:
        request = _with_sources_of(parent, request)
    ids, test_id = request.training_ids, request.test_dataset_id
    if not ids:
        raise Invalid("invalid_request", "`dataset_id` is required, unless `from_model` gives it.")
    if len(set(ids)) < len(ids):
        raise Invalid("invalid_request", "`dataset_id` names a dataset twice. Name each once.")
    names, profiles = zip(*(datasets.load_profile(database, each) for each in ids), strict=True)
    test = None if test_id is None else datasets.load_profile(database, test_id)[1]
    planned = plan_job(request, list(map(Part, ids, profiles)), test, parent)
    _check_sizes(planned, settings)
    name = request.name or name_after(names[0])
    return replace(
        planned, spec=planned.spec.model_copy(update={"name": name if is_model_name(name) else "model"})
    )


def _with_sources_of(parent: Model, request: TrainRequest) -> TrainRequest:
    """The library inherits the other fields. Going live is never implied."""
    given, earlier = request.model_fields_set, parent.request
    inherited = {
        "from_model": parent.id,
        "dataset_id": earlier.dataset_id if request.dataset_id is None else request.dataset_id,
        "name": request.name or parent.name,
    }
    holds_out = request.validation > 0 and given & {"validation", "split"}
    if "test_dataset_id" not in given and not holds_out:
        inherited["test_dataset_id"] = earlier.test_dataset_id
    return request.model_copy(update=inherited)


def _check_sizes(planned: Plan[TrainRequest], settings: Settings) -> None:
    request, data = planned.spec, planned.profile
    cells = data.rows * sum(not column.sparse for column in data.columns)
    if len(request.training_ids) > 1 and (data.rows > settings.max_rows or cells > settings.max_cells):
        raise TooLarge(
            "too_large",
            f"`dataset_id`: together they have {data.rows:,} rows and {cells:,} cells. Join fewer, "
            "or raise PNPE_MAX_ROWS and PNPE_MAX_CELLS.",
        )
    size = max((each.search.size for each in planned.jobs.values() if each.search), default=0)
    if size > settings.max_grid_size:
        raise Invalid(
            "invalid_request",
            f"`search` has {size:,} combinations, over the limit of "
            f"{settings.max_grid_size:,}. Give fewer values, or raise PNPE_MAX_GRID_SIZE.",
        )
