"""Prints what KServe's own client makes of a service. It runs in the environment that has `kserve`."""

import asyncio
import json
import sys

import httpx
import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


async def ask(url, model, rows):
    async def infer(values, binary, name=model):
        tensor = InferInput("rows", list(values.shape), "FP64")
        tensor.set_data_from_numpy(values, binary_data=binary)
        try:
            answer = await client.infer(url, InferRequest(name, [tensor], request_id="mine"), name)
        except httpx.HTTPStatusError as error:
            return str(error)
        return {"id": answer.id} | {output.name: output.as_numpy().tolist() for output in answer.outputs}

    async with InferenceRESTClient(RESTConfig(protocol="v2", timeout=600)) as client:
        return {
            "live": await client.is_server_live(url),
            "ready": await client.is_server_ready(url),
            "models ready": [await client.is_model_ready(url, name) for name in (model, "none")],
            "answers": [await infer(rows, binary) for binary in (False, True)],
            "empty": [await infer(rows[:0], binary) for binary in (False, True)],
            "short row": await infer(rows[:, 1:], False),
            "no model": await infer(rows, False, "none"),
        }


if __name__ == "__main__":
    url, model, rows = sys.argv[1:]
    print(json.dumps(asyncio.run(ask(url, model, np.array(json.loads(rows))))))
