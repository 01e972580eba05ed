import numpy as np

from tests.service.server import ok


def upload(server, frame):
    return server.dataset(frame.to_csv(index=False))


def scores(server, model, rows):
    return np.array(ok(server.predict(model, rows))["scores"])


def post(server, **request):
    return server.post("/train", json=request)
