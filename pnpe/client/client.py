"""`pnpe.Client`. What needs pandas or the engine is imported late, since the command line uses this too."""

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, Self

from pnpe.client.connection import DEFAULT_URL, Connection, error_of, segment
from pnpe.errors import Conflict, Error, Invalid, Unavailable
from pnpe.files import FilePath, export_format, write_whole
from pnpe.progress import Show, describe, display
from pnpe.records import Record, as_json, request_rows

if TYPE_CHECKING:
    import pandas as pd

    from pnpe.model import Model

_POLL_SECONDS = 0.25
_OUTAGE_SECONDS = 30
_ID = re.compile(r"(ds|job)_[0-9a-f]{32}")


class Client:
    """A running service. Without a `url`, it is the one that PNPE_URL and PNPE_API_KEY give.

    Answers are the routes' JSON, as dicts whose keys are also attributes, and refusals are `pnpe.Error`s.
    A `model` is a name for its live version, `name@3` or an id. `data` is a pandas, Polars or Arrow table,
    a path or an open binary file, and `read` holds its reading options, such as `{"encoding": "cp1252"}`.

    >>> import pnpe
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).frame
    >>> client = pnpe.Client()
    >>> client.push(pnpe.train(flowers, target="target"), name="from-notebook").live
    True
    >>> client.predict("from-notebook", flowers.head(2)).tolist()
    [0, 0]
    >>> client.pull("from-notebook").classes
    [0, 1, 2]
    """

    def __init__(self, url: str | None = None, api_key: str | None = None) -> None:
        if url is None:  # the environment's key goes only to the environment's service
            url, api_key = (
                os.environ.get("PNPE_URL") or DEFAULT_URL,
                api_key or os.environ.get("PNPE_API_KEY"),
            )
        self.connection = Connection(url, api_key)

    def __repr__(self) -> str:
        return f"pnpe.Client({self.connection.url!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.connection.close()

    def ready(self) -> bool:
        """Whether the service answers, with its database and its kernels."""
        try:
            self.connection.call("GET", "/ready")
        except Unavailable:
            return False
        return True

    def upload(self, data: Any, name: str | None = None, **read: Any) -> Record:
        """Stores a dataset. It, or its id, may then stand for `data`: here, to read its file another way."""
        if source_id := _dataset_id(data):
            return self.connection.submit("/datasets", {"from_dataset": source_id, "name": name, **read})
        return self.connection.send("/datasets", data, {"name": name, **read})

    def train(
        self,
        data: Any = None,
        target: str | Sequence[str] | None = None,
        *,
        progress: bool = True,
        **fields: Any,
    ) -> Record:
        """Uploads, trains and waits, and gives the model's description. Ctrl-C cancels the job.

        The fields are those of `submit`.
        """
        with display(progress) as show:
            show("Reading the table", None)
            return self._outcome(self.submit(data, target, **fields), show)

    def submit(
        self,
        data: Any = None,
        target: str | Sequence[str] | None = None,
        *,
        test: Any = None,
        read: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> Record:
        """Uploads, and queues a job. The fields are those of `POST /train`. A list's rows are joined."""
        with ExitStack() as uploads:  # which a refusal takes back, since the next try uploads again
            if isinstance(data, list | tuple):
                fields["dataset_id"] = [uploads.enter_context(self._dataset(each, read)) for each in data]
            elif data is not None:
                fields["dataset_id"] = uploads.enter_context(self._dataset(data, read))
            if test is not None:
                fields["test_dataset_id"] = uploads.enter_context(self._dataset(test, read))
            return self.connection.call(
                "POST", "/train", fields | ({} if target is None else {"target": target})
            )

    def wait(self, job: Record | str, progress: bool = True) -> Record:
        """The description of a job's model, once there is one. Ctrl-C cancels the job."""
        with display(progress) as show:
            return self._outcome(self.job(job) if isinstance(job, str) else job, show)

    def cancel(self, job_id: str) -> Record:
        """Stops a queued or running job. One that has ended is unchanged."""
        return self.connection.call("POST", f"/jobs/{segment(job_id)}/cancel")

    def predict(
        self, model: str, rows: Any, *, threshold: float | None = None, **read: Any
    ) -> "pd.Series | pd.DataFrame":
        """As `Model.predict`. `rows` may also be a dataset's id."""
        from pnpe import answers

        answer = self._answer(model, rows, read, threshold=threshold)
        return answers.of_service(answer, lambda each: answers.predictions(each.predictions, rows))

    def explain(self, model: str, rows: Any, top: int | None = None, **read: Any) -> "pd.DataFrame":
        """As `Model.explain`."""
        from pnpe import answers
        from pnpe.scoring.options import ALL_COLUMNS

        answer = self._answer(model, rows, read, explain=ALL_COLUMNS if top is None else top)
        return answers.of_service(answer, lambda each: answers.explanations(each.explanations, rows))

    def predict_proba(self, model: str, rows: Any, **read: Any) -> "pd.DataFrame":
        """As `Model.predict_proba`."""
        from pnpe import answers

        answer = self._answer(model, rows, read)
        return answers.of_service(
            answer, lambda each: answers.probabilities(each.probabilities, each.classes, rows)
        )

    def predict_interval(
        self, model: str, rows: Any, level: float = 0.9, **read: Any
    ) -> "pd.Series | pd.DataFrame":
        """As `Model.predict_interval`."""
        from pnpe import answers

        answer = self._answer(model, rows, read, interval=level)
        return answers.of_service(answer, lambda each: answers.intervals(each.intervals, each.classes, rows))

    def decision_function(self, model: str, rows: Any, **read: Any) -> "pd.Series | pd.DataFrame":
        """As `Model.decision_function`."""
        from pnpe import answers

        answer = self._answer(model, rows, read)
        return answers.of_service(answer, lambda each: answers.scores(each.scores, each.classes, rows))

    def evaluate(self, model: str, data: Any, target: str | None = None, **read: Any) -> Record:
        """The metrics on a table that has the target. The service keeps them, but not what was uploaded."""
        with self._dataset(data, read, keep=False) as dataset_id:
            return self.connection.call(
                "POST", f"/models/{segment(model)}/evaluations", {"dataset_id": dataset_id, "target": target}
            )

    def drift(self, model: str, data: Any = None, *, hours: int | None = None, **read: Any) -> Record:
        """As `Model.drift` or, without `data`, for the rows that it predicted in the last `hours` (24)."""
        path = f"/models/{segment(model)}/drift"
        if data is None:
            return self.connection.call("GET", path, params={} if hours is None else {"hours": hours})
        if hours is not None:
            raise Invalid("invalid_request", "`hours` is for live traffic. Leave out it or the table.")
        with self._dataset(data, read, keep=False) as dataset_id:
            return self.connection.call("POST", path, {"dataset_id": dataset_id})

    def push(self, model: "Model | FilePath | Any", name: str | None = None) -> Record:
        """Adds a model, or its file, as the next version of `name`. Only the first goes live by itself."""
        return self.connection.send(
            "/models", model.export() if hasattr(model, "export") else model, {"name": name}
        )

    def pull(self, model: str) -> "Model":
        """A served model, to use in this process."""
        from pnpe.model import Model

        return Model.from_bytes(self.export(model))

    def export(
        self,
        model: str,
        path: FilePath | None = None,
        *,
        format: str | None = None,
        target: str | None = None,
    ) -> bytes:
        """As `Model.export`. With a `target`, only that one's own model."""
        query = {"format": export_format(path, format)} | ({} if target is None else {"target": target})
        data = self._download(f"/models/{segment(model)}/export", **query)
        if path is not None:
            write_whole(path, data)
        return data

    def promote(self, name: str, version: int, force: bool = False) -> Record:
        """Makes a version live, or rolls back to it."""
        return self.connection.call(
            "PUT", f"/models/{segment(name)}/live", {"version": version, "force": force}
        )

    def cut(
        self,
        model: str,
        threshold: float | Mapping[str, Any],
        *,
        target: str | None = None,
        promote: bool = False,
    ) -> Record:
        """Adds the next version: the same model with another cut, as `Model.with_threshold` gives it."""
        asked = {"threshold": threshold, "target": target, "promote": promote}
        return self.connection.call("POST", f"/models/{segment(model)}/cuts", asked)

    def validation(self, model: str) -> str:
        """CSV of the held-out rows, with the predictions that the metrics come from."""
        return self._download(f"/models/{segment(model)}/validation").decode()

    def delete(self, reference: str) -> None:
        """Deletes a dataset or a job by its id, or a model."""
        found = _ID.fullmatch(reference)
        kind = "models" if found is None else {"ds": "datasets", "job": "jobs"}[found[1]]
        self.connection.call("DELETE", f"/{kind}/{segment(reference)}")

    def dataset(self, dataset_id: str) -> Record:
        """One dataset, with the profile of its columns."""
        return self.connection.call("GET", f"/datasets/{segment(dataset_id)}")

    def job(self, job_id: str, wait: float = 0) -> Record:
        """One job, as soon as it ends or `wait` seconds are up."""
        return self.connection.call("GET", f"/jobs/{segment(job_id)}", params={"wait": wait})

    def model(self, model: str) -> Record:
        """One model's description."""
        return self.connection.call("GET", f"/models/{segment(model)}")

    def datasets(self, limit: int | None = None) -> list[Record]:
        """The datasets, newest first."""
        return self.connection.newest("/datasets", limit)

    def jobs(self, limit: int | None = None) -> list[Record]:
        """The jobs, newest first."""
        return self.connection.newest("/jobs", limit)

    def models(self, name: str | None = None, limit: int | None = None) -> list[Record]:
        """The models, or the versions of one, newest first."""
        return self.connection.newest("/models", limit, **({} if name is None else {"name": name}))

    def evaluations(self, model: str, limit: int | None = None) -> list[Record]:
        """A model's evaluations, newest first."""
        return self.connection.newest(f"/models/{segment(model)}/evaluations", limit)

    @contextmanager
    def _dataset(self, data: Any, read: Mapping[str, Any] | None, keep: bool = True) -> Iterator[str]:
        """Its id. What is uploaded here is deleted again after a refusal, or if it is not to be kept."""
        if (stored_id := _dataset_id(data)) and not read:
            yield stored_id
            return
        dataset_id = self.upload(data, **(read or {})).id
        try:
            yield dataset_id
        except Error:
            keep = False
            raise
        finally:
            if not keep:
                with suppress(Error):
                    self.delete(dataset_id)

    def _outcome(self, job: Record, show: Show) -> Record:
        """A job outlives a restart of the service, so waiting does too."""
        heard = time.monotonic()
        try:
            while job.status in ("queued", "running"):
                show(*_standing(job))
                try:
                    job, heard = self.job(job.id, _POLL_SECONDS), time.monotonic()
                except Unavailable as error:
                    if time.monotonic() - heard > _OUTAGE_SECONDS:
                        raise Unavailable(error.code, f"{error} {job.id} may still finish.") from None
                    time.sleep(1)
        except KeyboardInterrupt:
            if (job := self.cancel(job.id)).status == "cancelled":
                raise KeyboardInterrupt(f"{job.id} was cancelled.") from None
        if job.status == "cancelled":
            raise Conflict("cancelled", f"{job.id} was cancelled.")
        if job.status == "failed":
            raise error_of(job.error)
        return self.model(job.model_id)

    def _answer(self, model: str, rows: Any, read: dict[str, Any], **options: Any) -> Record:
        from pnpe import answers

        asked = {name: value for name, value in as_json(options).items() if value is not None}
        if isinstance(rows, str) and _ID.fullmatch(rows) and not read:
            query = {"model": model, "answer": "json", **asked}
            answer = self.connection.call("POST", f"/datasets/{rows}/predictions", params=query)
        elif (listed := request_rows(rows)) is not None:
            answer = self.connection.call("POST", "/predict", {"model": model, "rows": listed, **asked})
        else:
            path = f"/models/{segment(model)}/predictions"
            answer = self.connection.send(path, rows, read, params={"answer": "json", **asked})
        answers.warn(answer.warnings, stacklevel=4)
        return answer

    def _download(self, path: str, **query: str) -> bytes:
        with self.connection.answer("GET", path, params=query) as response:
            return response.read()


def _dataset_id(data: Any) -> str | None:
    if isinstance(data, Record):
        return data.id
    return data if isinstance(data, str) and _ID.fullmatch(data) else None


def _standing(job: Record) -> tuple[str, float | None]:
    if job.progress is None:
        return "Waiting for a worker" if job.status == "queued" else "Preparing the columns", None
    return describe(job.progress)
