from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from app.errors import Problem

Datatype = Literal[
    "BOOL",
    "UINT8",
    "UINT16",
    "UINT32",
    "UINT64",
    "INT8",
    "INT16",
    "INT32",
    "INT64",
    "FP16",
    "FP32",
    "FP64",
    "BYTES",
]

_EXAMPLE: Any = {
    "inputs": [{"name": "rows", "datatype": "FP64", "shape": [1, 4], "data": [5.1, 3.5, 1.4, 0.2]}]
}


class InferenceProblem(Problem):
    error: str = Field(description="The same as `detail`.")


class ServerLive(BaseModel):
    live: bool


class ServerReady(BaseModel):
    ready: bool


class ModelReady(BaseModel):
    name: str
    ready: bool


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class InputParameters(BaseModel):
    binary_data_size: int | None = Field(default=None, ge=0, description="Its bytes after the JSON.")


class InputTensor(BaseModel):
    name: str
    datatype: Datatype
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(max_length=8)
    data: list[Any] | None = Field(default=None, description="Flat in row-major order, or nested.")
    parameters: InputParameters | None = None


class WantedOutput(BaseModel):
    name: str


class InferenceRequest(BaseModel):
    """As the protocol allows, `parameters` that are meant for other servers are ignored."""

    model_config = ConfigDict(json_schema_extra={"examples": [_EXAMPLE]})

    id: str | None = None
    inputs: list[InputTensor] = Field(
        min_length=1, description="One tensor of rows in the order of `features`, or one for each column."
    )
    outputs: list[WantedOutput] | None = None


class OutputTensor(TensorMetadata):
    data: list[Any]


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: dict[str, str] = Field(description="`model_id`, and `warnings` if there are any.")
    outputs: list[OutputTensor]
