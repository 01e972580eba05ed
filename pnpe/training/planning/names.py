"""A model's default name."""

import re

MAX_NAME_LENGTH = 100

_EXTENSIONS = re.compile(r"(?i)(\.(csv|tsv|txt|data|libsvm|svm|xlsx?|parquet|jsonl?|ndjson|arff|gz|zip))+$")


def name_after(filename: str) -> str:
    return re.sub(r"[@/]", "-", _EXTENSIONS.sub("", filename))[:MAX_NAME_LENGTH].strip()
