"""A real `pnpe serve` process, and a client for it."""

import json
import time
from contextlib import closing, suppress

import httpx
from prometheus_client.parser import text_string_to_metric_families

from app.db.engine import Database
from app.settings import Settings
from benchmarks.processes import environment_with, free_port, launch

PATIENCE_SECONDS = 600  # a first start compiles the kernels


def until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def refused(response, status, code, *words):
    """Checks for a problem whose detail holds all of `words`."""
    problem = ok(response, status)
    if response.url.path.startswith("/v2"):
        assert (response.headers["content-type"], problem["error"]) == ("application/json", problem["detail"])
    else:
        assert response.headers["content-type"] == "application/problem+json"
    assert (problem["status"], problem["code"]) == (status, code), problem
    for word in words:
        assert word in problem["detail"], problem


def _file(content, filename):
    return {"file": (filename, content.encode() if isinstance(content, str) else content)}


class Server(httpx.Client):
    cluster = None  # under --postgresql, where each server gets a database

    def __init__(self, folder, workers=1, **settings):
        self.port = free_port()
        super().__init__(base_url=f"http://127.0.0.1:{self.port}", timeout=PATIENCE_SECONDS, trust_env=False)
        self.folder, self.workers, self.settings = folder, workers, settings
        if self.cluster and "database_url" not in settings:
            settings["database_url"] = self.cluster.create_database()
        (folder / "tmp").mkdir(exist_ok=True)
        self.environment = environment_with(settings) | {"TMPDIR": str(folder / "tmp")}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        self.close()

    def launch(self):
        arguments = ["serve", f"--port={self.port}", f"--workers={self.workers}"]
        self.process = launch(arguments, self.folder / "log", self.environment)

    def start(self):
        self.launch()
        until(self.is_ready)

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE_SECONDS)

    def is_ready(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with suppress(httpx.TransportError):
            return self.get("/ready").status_code == 200

    def database(self):
        url = self.settings.get("database_url")
        return closing(Database(Settings(data_dir=self.folder / "pnpe-data", database_url=url)))

    def logged(self):
        return [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def upload(self, content, filename="data.csv", **fields):
        return self.post("/datasets", files=_file(content, filename), data=fields)

    def dataset(self, content, filename="data.csv", **fields):
        return ok(self.upload(content, filename, **fields), 201)

    def submit(self, dataset, wait=0, **request):
        """By the plain recipe, unless the request says otherwise."""
        request = request if "from_model" in request else {"recipe": "plain"} | request
        return self.post("/train", params={"wait": wait}, json={"dataset_id": dataset["id"], **request})

    def train(self, dataset, **request):
        return self.model_of(ok(self.submit(dataset, **request), 202))

    def ended(self, job):
        return ok(self.get(f"/jobs/{job['id']}", params={"wait": PATIENCE_SECONDS}))

    def events(self, job, after=None):
        """Yields the id, name and data of each server-sent event."""
        headers = {} if after is None else {"Last-Event-ID": str(after)}
        with self.stream("GET", f"/jobs/{job['id']}/events", headers=headers) as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            fields = {}
            for line in response.iter_lines():
                name, _, fields[name] = line.partition(": ")
                if not line and "data" in fields:
                    yield int(fields["id"]), fields["event"], json.loads(fields.pop("data"))

    def model_of(self, job):
        job = self.ended(job)
        assert job["status"] == "succeeded", (job["error"], (self.folder / "log").read_text()[-3000:])
        return ok(self.get(f"/models/{job['model_id']}"))

    def predict(self, model, rows):
        return self.post("/predict", json={"model": model["id"], "rows": rows})

    def predict_file(self, model, content, filename="rows.csv", **fields):
        return self.post(f"/models/{model['id']}/predictions", files=_file(content, filename), data=fields)

    def evaluate(self, model, dataset):
        return self.post(f"/models/{model['id']}/evaluations", json={"dataset_id": dataset["id"]})
