"""A request past each limit in docs/api.md. All but the queue's are at their defaults."""

import gzip
import io
import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import httpx

MOST_QUEUED_JOBS = 3

_MEGABYTE = 2**20
_JSON = {"Content-Type": "application/json"}


class Excess(NamedTuple):
    name: str
    words: str  # of the refusal, to tell it from one for lack of memory
    send: Callable[[], httpx.Response]


def excesses(client: httpx.Client, dataset_id: str) -> Iterator[Excess]:
    """The dataset has a target `y`, a model `m` exists, and the queue is full."""

    def upload(content: bytes) -> Callable[[], httpx.Response]:
        # As a stream: httpx takes quadratic time to send one long string of bytes.
        return partial(client.post, "/datasets", files={"file": io.BytesIO(content)})

    def post(path: str, body: bytes) -> Callable[[], httpx.Response]:
        return partial(client.post, path, content=body, headers=_JSON)

    def train(**fields: object) -> Callable[[], httpx.Response]:
        return post("/train", json.dumps({"dataset_id": dataset_id, "target": "y", **fields}).encode())

    yield Excess("a file of 513 MB", "MAX_UPLOAD_MB", upload(bytes(513 * _MEGABYTE)))
    yield Excess(
        "one that unpacks to 5 GB", "MAX_UPLOAD_MB", upload(_packed(b"a,b\n", b"1,2\n" * 2**18, 5000))
    )
    yield Excess("21 million rows", "MAX_ROWS", upload(_packed(b"a,b\n", b"1,2\n" * 10**6, 21)))
    yield Excess("50,001 columns", "MAX_COLUMNS", upload(_header(50_001) + _line(50_001) * 12))
    yield Excess("210 million cells", "MAX_CELLS", upload(_packed(_header(1000), _line(1000) * 1000, 210)))
    yield Excess("a cell of 2 MB", "MAX_CELL_BYTES", upload(b"a,b\n1,2\n3," + b"x" * 2 * _MEGABYTE))
    yield Excess(
        "a line of 20 MB", "16,777,216", upload(_header(40) + b",".join([b"x" * (_MEGABYTE // 2)] * 40))
    )
    yield Excess("a name of 1,001 characters", "1,000", upload(b"a" * 1001 + b",b\n1,2\n3,4\n"))
    yield Excess("a LIBSVM index of 3 million", "2,000,000", upload(b"1 1:1 3000000:1\n0 1:2\n"))
    yield Excess("objects 20 deep", "16 levels", upload(b"[" + b'{"a":' * 20 + b"1" + b"}" * 20 + b"]"))

    rows = b",".join([b"[1.5,2.5,3.5,4.5]"] * 3_500_000)
    tensor = b'{"inputs":[{"name":"rows","datatype":"FP64","shape":[3500000,4],"data":[%s]}]}' % rows
    yield Excess(
        "3.5 million rows to predict",
        "MAX_PREDICT_ROWS",
        post("/predict", b'{"model":"m","rows":[%s]}' % rows),
    )
    yield Excess("the same by V2", "MAX_PREDICT_ROWS", post("/v2/models/m/infer", tensor))
    yield Excess("65 MB to predict", "64 MB", post("/predict", bytes(65 * _MEGABYTE)))
    yield Excess("60 MB to /train", "4 MB", post("/train", b'{"ignore":[%s]}' % rows))

    axis = list(range(1, 22))
    classes = b"x,y\n" + b"".join(b"%d,c%d\n" % (row % 7, row % 1001) for row in range(10_010))
    classes_id = upload(classes)().json()["id"]
    yield Excess("a grid of 441", "MAX_GRID_SIZE", train(search={"C": axis, "gamma": axis}))
    yield Excess("21 folds", "folds", train(search={"C": [1, 2], "folds": 21}))
    yield Excess("101 joined datasets", "100 ids", train(dataset_id=[dataset_id] * 101))
    yield Excess("1,001 classes", "1,000", train(dataset_id=classes_id, task="classification"))
    yield Excess("a job too many", "MAX_QUEUED_JOBS", train())
    yield Excess("a page of 1,001", "1000", partial(client.get, "/datasets?limit=1001"))


def _header(columns: int) -> bytes:
    return b",".join(b"c%d" % column for column in range(columns)) + b"\n"


def _line(columns: int) -> bytes:
    return b",".join([b"1"] * columns) + b"\n"


def _packed(header: bytes, block: bytes, times: int) -> bytes:
    """gzip's members may follow one another."""
    return gzip.compress(header) + gzip.compress(block) * times
