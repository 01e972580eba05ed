"""Opens a model file that is not trusted."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np
from pydantic import TypeAdapter, ValidationError

from pnpe.errors import Error, Invalid
from pnpe.features.encoders import Categories, Dates, Numbers
from pnpe.features.rows import read_gaps
from pnpe.features.scaling import Scaling
from pnpe.features.schema import IndexedSparse
from pnpe.features.text import Text
from pnpe.features.vectors import Vectors
from pnpe.model_file import archive
from pnpe.scoring.predictor import Manifest, TablePredictor
from pnpe.tables.options import Limits
from pnpe.tables.zones import check_zone
from pnpe.training.report import Report
from pnpe.training.tasks.classification import MAX_CLASSES
from pnpe_core import Certificate, OneClassSVM
from pnpe_core.estimators.svc import KernelClassifier
from pnpe_core.estimators.svr import KernelRegressor

_ESTIMATORS = {"classification": KernelClassifier, "regression": KernelRegressor, "novelty": OneClassSVM}
_COLUMN_TYPES = {
    Numbers: "numeric",
    Dates: "datetime",
    Categories: "categorical",
    Text: "text",
    Vectors: "vector",
}
_LATEST_SECONDS = 1e12


def read_checked(data: bytes, limits: Limits) -> tuple[TablePredictor, Report]:
    """A model whose parts agree and which has made a prediction, and a report that describes it."""
    with refusing_damage():
        with zipfile.ZipFile(io.BytesIO(data)) as members:
            limits.check_bytes(sum(member.file_size for member in members.infolist()))
            require("manifest.npy" not in members.namelist(), "it holds a bare estimator, for load_model")
        model, report = archive.read_predictor(data), archive.read_report(data)
        _check_svm(model)
        _check_pipeline(model.manifest)
        _try_out(model)
        for part in model.parts.values():
            require(part.fits(model), f"its {part.member} does not fit it")
        return model, _described(model, report)


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # damage can surface as almost any error
        if isinstance(error, Error) and not isinstance(error, Invalid):
            raise
        cause = "a part of it has the wrong form" if isinstance(error, ValidationError) else str(error)[:200]
        raise Invalid(
            "invalid_model",
            f"This is not a pnpe model that can be loaded ({cause.rstrip('.')}). "
            "Use a file that was saved, or exported in the pnpe format.",
        ) from error


def require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _check_svm(model: TablePredictor) -> None:
    manifest, svm, classes = model.manifest, model.svm, model.manifest.classes
    require(isinstance(svm, _ESTIMATORS[manifest.task]), "its SVM is for another task")
    require(
        not svm.model_.kernel.is_pairwise and not hasattr(svm, "feature_names_in_"),
        "its SVM takes other input",
    )
    if isinstance(svm, KernelClassifier):
        fits = svm.classes_.tolist() == list(range(len(classes))) and svm.positive_class is None
        fits = fits and svm.classes_.dtype.kind == "i" and bool((svm.probA_ < 0).all())
    else:
        fits = classes == ([] if isinstance(svm, KernelRegressor) else [-1, 1])
    require(
        fits and len(set(classes)) == len(manifest.spellings) == len(classes),
        "its classes do not fit its SVM",
    )
    require(len(classes) <= MAX_CLASSES, "it has too many classes")
    scaling = manifest.target_offset, manifest.target_scale
    require(
        np.isfinite(scaling).all() and (isinstance(svm, KernelRegressor) or scaling == (0, 1)),
        "its target's scale is wrong",
    )
    require(
        (manifest.inputs.target is None) == (manifest.task == "novelty"), "its target does not fit its task"
    )
    keys = model.support_keys
    require(keys is None or len(keys) == len(svm.support_), "its keys do not fit its support vectors")


def _check_pipeline(manifest: Manifest) -> None:
    schema, pipeline, encoded = manifest.inputs, manifest.pipeline, []
    for each in pipeline.encoders:
        names = each.names if isinstance(each, Numbers) else [each.name]
        encoded += [(name, _COLUMN_TYPES[type(each)]) for name in names]
        require(_is_sound(each), "one of its encoders is not valid")
    require(
        sorted(encoded) == sorted((field.name, field.type) for field in schema.fields), "its columns differ"
    )
    widths = {each.name: each.width for each in pipeline.encoders if isinstance(each, Vectors)}
    require(widths == schema.widths, "its vectors differ in length")
    for field in schema.fields:
        check_zone(field.zone)
    if isinstance(schema.sparse, IndexedSparse):
        width = schema.sparse.stop - schema.sparse.start + 1
        require(schema.sparse.start in (0, 1) and not schema.fields, "its indices are not valid")
    else:
        width = len(schema.sparse.names) if schema.sparse else 0
    scaling = pipeline.sparse_scaling
    require(_scales(scaling, width) if scaling else not width, "its sparse columns do not fit their scaling")
    features = set(schema.features)
    require(len(features) == len(schema.features) and all(features), "its columns' names are not valid")
    require(
        len(set(schema.used)) == len(schema.used) and features.issuperset(schema.used), "its columns differ"
    )


def _is_sound(encoder: Numbers | Dates | Categories | Text | Vectors) -> bool:
    if isinstance(encoder, Vectors):
        return _scales(encoder.scaling, encoder.width) and _are_finite([encoder.fill], encoder.width)
    if isinstance(encoder, Numbers):
        width, parts = len(encoder.names), (encoder.fill, encoder.low, encoder.high, np.array(encoder.gaps))
        flags_fit = all(0 <= place < width for place in encoder.flagged)
        return flags_fit and _scales(encoder.scaling, width) and _are_finite(parts, width)
    if isinstance(encoder, Dates):
        sizes = np.abs([encoder.low, encoder.high, encoder.mean, encoder.deviation, *encoder.periods])
        return bool((sizes < _LATEST_SECONDS).all()) and min([encoder.deviation, *encoder.periods]) > 0
    return _are_finite([encoder.idf], encoder.width) if isinstance(encoder, Text) else encoder.width > 0


def _scales(scaling: Scaling, width: int) -> bool:
    return _are_finite([scaling.offset, scaling.divisor], width) and bool(scaling.divisor.all())


def _are_finite(arrays: Iterable[np.ndarray], width: int) -> bool:
    return all(array.shape == (width,) and np.isfinite(array).all() for array in arrays)


def _try_out(model: TablePredictor) -> None:
    inputs = read_gaps(model.schema)
    pipeline = model.manifest.pipeline
    if (metric := pipeline.metric) is not None:
        levels = [each.width + 1 for each in pipeline.categories]
        require(metric.fits(pipeline.parts(inputs), levels), "its metric does not fit its columns")
    pipeline.remarks(inputs)
    model.manifest.in_own_terms(model.predict(inputs).predicted)


def _described(model: TablePredictor, report: Report) -> Report:
    """What the model itself can tell is taken from it."""
    schema, certificate = model.schema, model.svm.certificate_.as_dict()
    TypeAdapter(Certificate).validate_json(json.dumps(certificate), strict=True)
    facts = {
        "task": model.manifest.task,
        "features": schema.features,
        "columns": {field.name: field.type for field in schema.fields},
        "classes": model.manifest.classes,
        "support_vectors": len(model.svm.support_),
        "certificate": certificate,
    }
    require(not report.targets and not isinstance(report.request.target, list), "its targets differ")
    report = report.model_copy(update=facts)
    check_servable(report)
    return report


def check_servable(report: Report) -> None:
    json.dumps(report.model_dump(), allow_nan=False, ensure_ascii=False).encode()
