from fastapi import APIRouter

from app.deletion import service
from app.web.dependencies import CurrentDatabase

router = APIRouter(prefix="/datasets", tags=["datasets"])


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(database: CurrentDatabase, dataset_id: str) -> None:
    """Models trained on it keep working, but their held-out rows lose its cells."""
    service.remove_dataset(database, dataset_id)
