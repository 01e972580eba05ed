"""A service that has said it is ready must not stop to compile."""

import subprocess
import sys

# In a process of its own, since other tests load loops too.
JOBS = """
import gc

import numpy as np
import pandas as pd
from numba.core.dispatcher import Dispatcher

import pnpe
from pnpe_core import warm_up

def loaded():
    loops = [loop for loop in gc.get_objects() if issubclass(type(loop), Dispatcher)]
    return {(loop.__name__, str(types)) for loop in loops for types in loop.signatures}

warm_up()
before = loaded()
random = np.random.default_rng(0)
table = pd.DataFrame(random.normal(size=(2200, 2)), columns=["a", "b"])
table["kind"] = random.choice(list("pqr"), len(table))
score = table.a + random.normal(size=len(table))
search = {"search": {"C": [1, 2], "gamma": [1]}}
for y in (score, np.where(score > 0, "yes", "no")):
    for rows, request in ((2200, {}), (200, {}), (2200, {"recipe": "plain"}), (200, search)):
        model = pnpe.train(table.assign(y=y)[:rows], target="y", progress=False, **request)
        model.predict(table[:1]), model.predict(table)
assert before and loaded() == before, loaded() - before
"""


def test_common_jobs_need_no_loop_that_warming_left_out():
    done = subprocess.run([sys.executable, "-c", JOBS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
