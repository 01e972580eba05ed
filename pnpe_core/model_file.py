"""A fitted model as bytes: an `.npz` archive of plain arrays and a JSON manifest. Nothing is unpickled."""

import io
import json
import zipfile
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy import sparse

from pnpe_core.estimators.svc import SVC
from pnpe_core.kernels.functions import KERNEL_NAMES, Kernel
from pnpe_core.multiclass import Model
from pnpe_core.solver.certificate import Certificate

FORMAT, VERSION = "pnpe-model", 1
_SPARSE_TYPES = {"csr_array": sparse.csr_array, "csr_matrix": sparse.csr_matrix}


class ModelFileError(ValueError):
    """The bytes are not a model that this release can read."""


def dump_model(svc: SVC) -> bytes:
    vectors, params = svc.support_vectors_, svc.get_params()
    if isinstance(svc.class_weight, dict):
        params["class_weight"] = list(svc.class_weight.items())  # JSON would turn the keys into text
    if isinstance(svc.random_state, np.random.RandomState):
        params["random_state"] = None
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "estimator": "SVC",
        "params": params,
        "kernel": asdict(svc._kernel),
        "classes": svc.classes_.tolist() if svc.classes_.dtype == object else None,
        "feature_names": list(svc.feature_names_in_) if hasattr(svc, "feature_names_in_") else None,
        "shape_fit": svc.shape_fit_,
        "sparse": type(vectors).__name__ if sparse.issparse(vectors) else None,
        "certificate": svc.certificate_.as_dict(),
    }
    coefficients: Any = svc.dual_coef_
    arrays: dict[str, Any] = {
        "manifest": np.frombuffer(json.dumps(manifest, default=np.generic.item).encode(), np.uint8),
        "class_weight": svc.class_weight_,
        "support": svc.support_,
        "counts": svc.n_support_,
        "coefficients": coefficients.toarray() if manifest["sparse"] else coefficients,
        "intercepts": svc.intercept_,
    }
    if manifest["classes"] is None:
        arrays["classes"] = svc.classes_
    if manifest["sparse"]:
        arrays |= {"vectors": vectors.data, "indices": vectors.indices, "starts": vectors.indptr}
    else:
        arrays["vectors"] = vectors
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def load_model(data: bytes) -> SVC:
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
    except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
        raise ModelFileError(f"This is not a pnpe model that can be read: {error}.") from error


def _restore(manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> SVC:
    params, kernel = manifest["params"], Kernel(**manifest["kernel"])
    if isinstance(params["class_weight"], list):
        params["class_weight"] = dict(params["class_weight"])
    classes = arrays["classes"] if manifest["classes"] is None else np.array(manifest["classes"], object)
    model = Model(
        arrays["support"].astype(np.int64),
        arrays["counts"].astype(np.int64),
        arrays["coefficients"].astype(np.float64),
        arrays["intercepts"].astype(np.float64),
        Certificate.from_dict(manifest["certificate"]),
    )
    height, width = manifest["shape_fit"]
    vectors = arrays["vectors"].astype(np.float64)
    if manifest["sparse"]:
        parts = vectors, arrays["indices"], arrays["starts"]
        vectors = _SPARSE_TYPES[manifest["sparse"]](parts, shape=(len(model.support), width))
        vectors.check_format(full_check=True)
    _check_shapes(model, kernel, len(classes), vectors.shape, width)
    svc = SVC(**params)
    svc.shape_fit_, svc.n_features_in_ = (height, width), width
    if manifest["feature_names"] is not None:
        svc.feature_names_in_ = np.array(manifest["feature_names"], object)
    svc._take(kernel, classes, arrays["class_weight"], vectors, model)
    return svc


def _check_shapes(model: Model, kernel: Kernel, classes: int, vectors: tuple[int, ...], width: int) -> None:
    """The compiled loops check no index, so the parts must agree before they get there."""
    count = len(model.support)
    shapes = vectors, model.counts.shape, model.coefficients.shape, model.intercepts.shape
    expected = (count, width), (classes,), (classes - 1, count), (classes * (classes - 1) // 2,)
    if shapes != expected or classes < 2 or model.counts.min() < 0 or sum(model.counts.tolist()) != count:
        raise ValueError("its arrays do not fit together")
    if kernel.name not in KERNEL_NAMES or not (kernel.degree >= 0 and kernel.gamma >= 0):
        raise ValueError("its kernel is not valid")
