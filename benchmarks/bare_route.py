"""The serving benchmark's peer: the least FastAPI can do around scikit-learn's predict, without a log."""

import sys

import numpy as np
import uvicorn
from fastapi import FastAPI
from scipy.sparse import csr_matrix
from sklearn.datasets import load_iris
from sklearn.svm import SVC


def main() -> None:
    a9a = np.load(sys.argv[2])
    params = {"C": float(a9a["C"]), "gamma": float(a9a["gamma"])}
    dense = {"iris": SVC().fit(*load_iris(return_X_y=True)), "a9a": SVC(**params).fit(a9a["X"], a9a["y"])}
    sparse = {"a9a": SVC(**params).fit(csr_matrix(a9a["X"]), a9a["y"])}
    app = FastAPI()

    @app.get("/def")
    def in_a_thread(model: str, x: str) -> dict[str, list[int]]:
        return {"predictions": dense[model].predict([[float(cell) for cell in x.split(",")]]).tolist()}

    @app.get("/async")
    async def on_the_loop(model: str, x: str) -> dict[str, list[int]]:
        return in_a_thread(model, x)

    @app.get("/sparse")
    async def from_sparse_vectors(model: str, x: str) -> dict[str, list[int]]:
        return {"predictions": sparse[model].predict([[float(cell) for cell in x.split(",")]]).tolist()}

    uvicorn.run(app, port=int(sys.argv[1]), log_level="warning")


if __name__ == "__main__":
    main()
