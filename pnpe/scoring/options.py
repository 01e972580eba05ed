"""What a request may ask for besides the predictions."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

ALL_COLUMNS = 10**6  # as `explain`


class PredictionOptions(BaseModel):
    """Requests, queries and forms inherit these fields."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    threshold: float | None = Field(
        default=None, gt=0, lt=1, description="Of two classes, predict `classes[1]` from this probability on."
    )
    interval: float | None = Field(
        default=None, gt=0, lt=1, description="Add `intervals` that hold the truth for this share of rows."
    )
    explain: int | None = Field(
        default=None, ge=1, le=ALL_COLUMNS, description="Add `explanations`, each with this many columns."
    )

    @field_validator("threshold", "interval", "explain", mode="before")
    @classmethod
    def _no_switch(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError("give a number")
        return value

    def asked(self) -> dict[str, Any]:
        """The options that were given, without a subclass's own fields."""
        values = {name: getattr(self, name) for name in PredictionOptions.model_fields}
        return {name: value for name, value in values.items() if value is not None}


NO_OPTIONS = PredictionOptions()
