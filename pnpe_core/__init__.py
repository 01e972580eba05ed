"""Kernel support vector machines trained by PN-pe: arrays in, a certified model out."""

from pnpe_core.certificate import Certificate
from pnpe_core.estimators.base import KernelMachine
from pnpe_core.estimators.nu import NuSVC, NuSVR
from pnpe_core.estimators.one_class import OneClassSVM
from pnpe_core.estimators.searching import SVCCV, SVRCV
from pnpe_core.estimators.svc import SVC
from pnpe_core.estimators.svr import SVR
from pnpe_core.feedback import InputError, collect_warnings
from pnpe_core.kernels.composite import Composite
from pnpe_core.model import KernelModel
from pnpe_core.model_file import ModelFileError, dump_model, load_model
from pnpe_core.progress import Progress
from pnpe_core.search.metrics import check_metric
from pnpe_core.search.results import Candidate, SearchProgress, Selection
from pnpe_core.warming import warm_up

__all__ = [
    "SVC",
    "SVCCV",
    "SVR",
    "SVRCV",
    "Candidate",
    "Certificate",
    "Composite",
    "InputError",
    "KernelMachine",
    "KernelModel",
    "ModelFileError",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "Progress",
    "SearchProgress",
    "Selection",
    "check_metric",
    "collect_warnings",
    "dump_model",
    "load_model",
    "warm_up",
]
