"""Looks up what a training request names, and resolves the request against it."""

from app.datasets import service as datasets
from app.db.engine import Database
from app.models import service as models
from app.settings import Settings
from pnpe.errors import Invalid, TooLarge
from pnpe.features.schema import Schema
from pnpe.tables.joining.profiles import Part, join_profiles
from pnpe.tables.profile import Profile
from pnpe.training.planning import plan
from pnpe.training.planning.inheritance import inherit
from pnpe.training.planning.parameters import lift_fields
from pnpe.training.specification import TrainRequest


def resolve(database: Database, settings: Settings, request: TrainRequest) -> tuple[TrainRequest, Schema]:
    request = lift_fields(request)
    parent = None if request.from_model is None else models.get(database, request.from_model)
    if parent is not None:
        dataset_id = parent.request.dataset_id if request.dataset_id is None else request.dataset_id
        request = request.model_copy(
            update={"from_model": parent.id, "dataset_id": dataset_id, "name": request.name or parent.name}
        )
    ignore = (
        request.ignore if parent is None or "ignore" in request.model_fields_set else parent.request.ignore
    )
    name, data = _joined(database, settings, request.training_ids, ignore)
    if parent is not None:
        request = inherit(request, parent, data)
    test_id = request.test_dataset_id
    test = None if test_id is None else datasets.load_profile(database, test_id)[1]
    return plan.resolve(request, name, data, test, settings.max_grid_size)


def _joined(database: Database, settings: Settings, ids: list[str], ignore: list[str]) -> tuple[str, Profile]:
    """The first dataset's name, and the profile of them all."""
    if not ids:
        raise Invalid("invalid_request", "`dataset_id` is required, unless `from_model` gives it.")
    if len(set(ids)) < len(ids):
        raise Invalid("invalid_request", "`dataset_id` names a dataset twice. Name each once.")
    names, profiles = zip(*(datasets.load_profile(database, each) for each in ids), strict=True)
    data = join_profiles(list(map(Part, ids, profiles)), ignore)
    cells = data.rows * sum(not column.sparse for column in data.columns)
    if len(ids) > 1 and (data.rows > settings.max_rows or cells > settings.max_cells):
        raise TooLarge(
            "too_large",
            f"`dataset_id`: together they have {data.rows:,} rows and {cells:,} cells. Join fewer, "
            "or raise PNPE_MAX_ROWS and PNPE_MAX_CELLS.",
        )
    return names[0], data
