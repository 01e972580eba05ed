import bz2
import gzip
import io
import random

import numpy as np
import pandas as pd
import pytest

from tests.app.samples import as_zip
from tests.pnpe.tables.files import read, refusal


def written(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


NOISE = random.Random(0).randbytes(2000)
FILES = {
    "a PDF": b"%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\n",
    "a picture": b"\x89PNG\r\n\x1a\n" + NOISE,
    "a picture, not": gzip.compress(b"\xff\xd8\xff\xe0" + NOISE),
    "a NumPy array": written(lambda file: np.save(file, np.eye(2))),
    "NumPy arrays": written(lambda file: np.savez(file, X=np.eye(2), y=np.ones(2))),
    "Feather": written(pd.DataFrame({"a": [1]}).to_feather),
    "Word": as_zip(**{"[Content_Types].xml": "<a/>", "word/document.xml": "<a/>"}),
    "OpenDocument": as_zip(mimetype="spreadsheet", content="<a/>"),
    "a web page": "<!DOCTYPE html>\n<p>Sign in, please</p>\n",
    "other than gzip": bz2.compress(b"a,b\n1,2\n"),
    "binary data": NOISE,
}


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("options", [{}, {"encoding": "latin-1"}])
def test_a_file_that_is_no_table_is_called_so(kind, options):
    detail = refusal(FILES[kind], "unreadable_file", **options)
    assert kind in detail
    assert "not a table" in detail
    assert not any(word in detail for word in ("delimiter", "encoding", "cp1252"))


@pytest.mark.parametrize("name", ["BMI", "GIF", "%PDF", "<5", "MM", "ARROW1"])
def test_a_header_that_starts_like_a_signature_is_a_header(name):
    assert read(f"{name},y\n1,2\n").names == [name, "y"]
