"""JSON that is written in pieces, and counted without being parsed."""

import io
import json
import random
import tracemalloc

import numpy as np

from app.predictions.json_text import ItemCounter, listed_lazily, write_json


def test_items_are_counted_wherever_the_chunks_end():
    chance = random.Random(0)

    def text():
        return "".join(chance.choices('\\"[]{},aé\n', k=chance.randrange(6)))

    for _ in range(300):
        rows = [chance.choice([[text(), 1, [2, 3]], {text(): {"a": text()}}, text()]) for _ in range(20)]
        rows = rows[: chance.randrange(1, 20)]
        body = json.dumps({"model": text(), "rows": rows}, ensure_ascii=chance.random() < 0.5).encode()
        counter, size = ItemCounter(), chance.choice([1, 2, 3, 7, 1000])
        counts = [counter.feed(body[start : start + size]) for start in range(0, len(body), size)]
        assert counts[-1] == len(rows), body
    assert ItemCounter().feed(b"[[1, 2, 3], [4, 5, 6]]") == 0


def test_what_is_written_in_pieces_is_the_same_json():
    scores = np.random.default_rng(0).normal(size=(1001, 120))
    output = io.BytesIO()
    write_json(output, {"a": [{"b": listed_lazily(scores)}, {}], "c": iter([]), 'd"': [], "e": None})
    assert json.loads(output.getvalue()) == {"a": [{"b": scores.tolist()}, {}], "c": [], 'd"': [], "e": None}


def test_a_large_answer_is_never_whole_in_memory(tmp_path):
    scores = np.ones((10_000, 50))
    with (tmp_path / "answer").open("wb") as output:
        tracemalloc.start()
        write_json(output, {"scores": listed_lazily(scores)})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < scores.nbytes
