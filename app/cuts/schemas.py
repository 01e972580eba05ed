from pydantic import ConfigDict, Field

from pnpe.training.recutting import NewCut


class CutRequest(NewCut):
    model_config = ConfigDict(json_schema_extra={"examples": [{"threshold": {"recall": 0.8}}]})

    promote: bool = Field(default=False, description="Make the new version live.")
