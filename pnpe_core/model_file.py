"""A fitted model as bytes: an `.npz` archive of plain arrays and a JSON manifest. Nothing is unpickled."""

import io
import json
import operator
import zipfile
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from scipy import sparse

from pnpe_core.cells.storage import cell_arrays, with_cells
from pnpe_core.certificate import RECORD, Certificate, CertificateTable, records
from pnpe_core.estimators import checks
from pnpe_core.estimators.base import KernelMachine
from pnpe_core.estimators.nu import NuSVC, NuSVR
from pnpe_core.estimators.one_class import OneClassSVM
from pnpe_core.estimators.svc import SVC, KernelClassifier
from pnpe_core.estimators.svr import SVR
from pnpe_core.fitting import Fit
from pnpe_core.kernels.composite import Composite
from pnpe_core.kernels.functions import FunctionKernel, Kernel, make_kernel
from pnpe_core.model import KernelModel

FORMAT, VERSION = "pnpe-model", 3
_ESTIMATORS = {kind.__name__: kind for kind in (SVC, SVR, NuSVC, NuSVR, OneClassSVM)}
_FOLLOWED = "n_jobs", "decision_function_shape"
_FOLLOWED_IF_CALIBRATED = "decision", "threshold", "positive_class"
_SPARSE_TYPES = {"csr_array": sparse.csr_array, "csr_matrix": sparse.csr_matrix}


class ModelFileError(ValueError):
    """The bytes are not a model that this release can read.

    >>> load_model(b"text")
    Traceback (most recent call last):
    pnpe_core.model_file.ModelFileError: This is not a pnpe model that can be read: File is not a zip file.
    """


def dump_model(estimator: Any) -> bytes:
    """Store a fitted estimator. Of a search, store its `best_estimator_`.

    >>> dump_model(SVC().fit([[0.0], [1.0]], ["no", "yes"]))[:2]
    b'PK'
    """
    kinds = [name for name, kind in _ESTIMATORS.items() if isinstance(estimator, kind)]
    if not kinds or isinstance(estimator.model_.kernel, FunctionKernel) or estimator._objects is not None:
        raise ValueError("A model file holds an estimator, not a search, whose kernel is not a function.")
    model, params, classes = (
        estimator.model_,
        _stored_params(estimator),
        getattr(estimator, "classes_", np.zeros(0)),
    )
    vectors = model.vectors
    if isinstance(params.get("class_weight"), dict):
        params["class_weight"] = list(params["class_weight"].items())  # JSON would turn the keys into text
    if isinstance(params["random_state"], np.random.RandomState):
        params["random_state"] = None
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": kinds[0],
        "params": params,
        "kernel": {"name": model.kernel.name, **asdict(model.kernel)},
        "classes": classes.tolist() if classes.dtype == object else None,
        "feature_names": list(estimator.feature_names_in_)
        if hasattr(estimator, "feature_names_in_")
        else None,
        "shape_fit": estimator.shape_fit_,
        "sparse": type(vectors).__name__ if sparse.issparse(vectors) else None,
        "certificate": model.certificate.as_dict(most_listed=0),
    }
    arrays: dict[str, Any] = {
        "manifest": np.frombuffer(json.dumps(manifest, default=np.generic.item).encode(), np.uint8),
        "class_weight": getattr(estimator, "class_weight_", np.zeros(0)),
        "support": estimator.support_,
        "counts": estimator.n_support_,
        "coefficients": model.coefficients,
        "intercepts": model.intercepts,
        "sigmoids": model.sigmoids,
        "certificates": records(model.certificate.problems),
        **cell_arrays(model),
    }
    if manifest["classes"] is None:
        arrays["classes"] = classes
    if manifest["sparse"]:
        arrays |= {"vectors": vectors.data, "indices": vectors.indices, "starts": vectors.indptr}
    else:
        arrays["vectors"] = vectors
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def _stored_params(estimator: KernelMachine) -> dict[str, Any]:
    """Those that it was fitted with, but for later changes that its predictions follow."""
    params, is_calibrated = dict(estimator._fitted_params), len(estimator.model_.sigmoids) > 0
    followed = _FOLLOWED + _FOLLOWED_IF_CALIBRATED * is_calibrated
    params |= {name: getattr(estimator, name) for name in followed if name in params}
    stored = type(estimator)(**params)
    checks.check_parameters(stored)
    params["kernel"] = estimator.model_.kernel.name
    return params | ({"probability": True} if is_calibrated and not stored._calibrates else {})


def load_model(data: bytes) -> Any:
    """The estimator that was stored. The bytes need not be trusted.

    >>> load_model(dump_model(SVC().fit([[0.0], [1.0]], ["no", "yes"]))).predict([[0.9]]).tolist()
    ['yes']
    """
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as members:
            if sum(member.file_size for member in members.infolist()) > len(data):
                raise ValueError("it unpacks to more than its own size")
        with np.load(io.BytesIO(data), allow_pickle=False) as archive:
            manifest = json.loads(archive["manifest"].tobytes())
            if manifest["format"] != FORMAT:
                raise ValueError(f"its format is {manifest['format']!r}")
            if manifest["version"] > VERSION:
                raise ValueError("a later release wrote it; upgrade pnpe")
            return _restore(manifest, dict(archive))
    except Exception as error:  # damage can surface as almost any error of zipfile, NumPy or SciPy
        raise ModelFileError(f"This is not a pnpe model that can be read: {error}.") from error


def _restore(manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> KernelMachine:
    params, given = manifest["params"], manifest["kernel"]
    kernel: Kernel
    if given["name"] == params["kernel"] == Composite.name:
        params["kernel"] = kernel = Composite.from_dict(given)
    else:
        kernel = make_kernel(given["name"], given["gamma"], given["degree"], given["coef0"])
    if isinstance(params.get("class_weight"), list):
        params["class_weight"] = dict(params["class_weight"])
    estimator = _ESTIMATORS[manifest["estimator"]](**params)
    checks.check_parameters(estimator)
    classes = arrays["classes"] if manifest["classes"] is None else np.array(manifest["classes"], object)
    height, width = map(operator.index, manifest["shape_fit"])
    vectors = values = arrays["vectors"].astype(np.float64)
    if manifest["sparse"]:
        parts = values, arrays["indices"], arrays["starts"]
        vectors = _SPARSE_TYPES[manifest["sparse"]](parts, shape=(len(arrays["support"]), width))
        vectors.check_format(full_check=True)
        vectors = checks.canonical(vectors)
    # Versions 1 and 2 hold scikit-learn's sign, and list the problems' certificates in the manifest.
    sign = -1.0 if manifest["version"] < 3 and len(classes) == 2 else 1.0
    certificate = Certificate.from_dict(manifest["certificate"])
    if len(table := arrays.get("certificates", np.zeros(0))):
        certificate = replace(
            certificate,
            problems=CertificateTable(
                table.astype(RECORD, casting="no"), certificate.scope, certificate.objective
            ),
        )
    model = KernelModel(
        kernel,
        vectors,
        arrays["support"].astype(np.int64),
        arrays["counts"].astype(np.int64),
        np.multiply(sign, arrays["coefficients"], dtype=np.float64, order="C"),
        np.multiply(sign, arrays["intercepts"], dtype=np.float64),
        certificate,
        arrays.get("sigmoids", np.zeros((0, 2))).astype(np.float64, order="C"),
    )
    _check_shapes(estimator, model, classes, vectors.shape, (height, width))
    _check_values(estimator, model, kernel, values)
    estimator.n_features_in_ = width
    if manifest["feature_names"] is not None:
        estimator.feature_names_in_ = np.array(manifest["feature_names"], object)
    if isinstance(estimator, KernelClassifier):
        estimator.classes_, estimator.class_weight_ = classes, arrays["class_weight"]
    estimator._take(Fit(with_cells(model, arrays, width), estimator._settings().C), (height, width))
    return estimator


def _check_shapes(
    estimator: KernelMachine,
    model: KernelModel,
    classes: np.ndarray,
    vectors: tuple[int, ...],
    fitted: tuple[int, int],
) -> None:
    """The compiled loops check no index, so the parts must agree before they get there."""
    count, sides = len(model.support), max(len(classes), 2)
    pairs = sides * (sides - 1) // 2
    expected = [
        (vectors, (0, 0) if model.kernel.is_pairwise else (count, fitted[1])),
        (model.support.shape, (count,)),
        (classes.shape, (sides if isinstance(estimator, KernelClassifier) else 0,)),
        (model.counts.shape, (max(len(classes), 1),)),
        (model.coefficients.shape, (pairs if model.certificate.has_basis else sides - 1, count)),
        (model.intercepts.shape, (pairs,)),
        (records(model.certificate.problems).shape, (pairs if pairs > 1 else 0,)),
        (model.sigmoids.shape, (pairs if estimator._calibrates else 0, 2)),
    ]
    fits = all(shape == wanted for shape, wanted in expected) and fitted[1] > 0
    fits = fits and not (isinstance(model.kernel, Composite) and model.kernel.dense_width > fitted[1])
    is_inside = ((model.support >= 0) & (model.support < fitted[0])).all()
    if not (fits and is_inside and model.counts.min() >= 0 and sum(model.counts.tolist()) == count):
        raise ValueError("its arrays do not fit together")


def _check_values(estimator: KernelMachine, model: KernelModel, kernel: Kernel, vectors: np.ndarray) -> None:
    numbers = vectors, model.coefficients, model.intercepts, model.sigmoids, [kernel.gamma, kernel.coef0]
    if not all(np.isfinite(part).all() for part in numbers):
        raise ValueError("it holds NaN or infinity")
    if not (estimator.kernel in (kernel, kernel.name) and 0 <= kernel.degree < 2**31 and kernel.gamma >= 0):
        raise ValueError("its kernel is not valid")
