"""Two APIs and three workers on PostgreSQL: the short form of the fault run."""

from benchmarks.deployment import Deployment
from benchmarks.faults import FAULTS, FaultRun
from benchmarks.postgresql import Cluster
from tests.app.samples import IRIS
from tests.app.server import ok, refused


def check_that_a_replica_follows(first, second):
    """Each change on one API shows in the other's very next answer."""

    def train(**request):
        request |= {"dataset_id": dataset["id"], "target": "species", "name": "iris"}
        return ok(first.post("/train?wait=600", json=request), 202)["model_id"]

    def predict(reference="iris"):
        return second.get("/predict", params={"model": reference, "x": "5,3,1,0.2"})

    dataset = ok(first.post("/datasets", files={"file": IRIS.encode()}), 201)
    versions = [train(), train(promote=True)]
    for version in (1, 2, 1):
        assert ok(predict())["model_id"] == versions[2 - version]
        ok(first.put("/models/iris/live", json={"version": version}))
    assert ok(predict("iris@2"))["model_id"] == versions[1]
    assert first.delete("/models/iris@2").status_code == 204
    refused(predict("iris@2"), 404, "model_not_found")


def test_each_job_ends_with_one_model_whatever_dies(needs_postgresql, tmp_path):
    with Cluster() as cluster:
        with Deployment(tmp_path, 2, 3, database_url=cluster.create_database(), threads=1) as deployment:
            deployment.await_ready()
            counts = FaultRun(deployment, cluster, seed=0).run(jobs=24, faults=len(FAULTS))
            assert counts["models"] == 24
            check_that_a_replica_follows(*deployment.clients)
            assert len(deployment.leftovers()) >= 10
        assert deployment.leftovers() == []
