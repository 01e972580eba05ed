"""Looks up what a training request names, and resolves the request against it."""

from app.datasets import service as datasets
from app.db.engine import Database
from app.features.schema import Schema
from app.training import plan
from app.training.request import TrainRequest


def resolve(database: Database, request: TrainRequest) -> tuple[TrainRequest, Schema]:
    name, data = datasets.load_profile(database, request.dataset_id)
    test_id = request.test_dataset_id
    test = None if test_id is None else datasets.load_profile(database, test_id)[1]
    return plan.resolve(request, name, data, test)
