"""scikit-learn's own tests of its SVMs, run on ours."""

import re
import subprocess
import sys
from pathlib import Path

import sklearn.svm

WORDING, PRIVATE, TOLERANCE = "wording", "a private name", "dense and sparse fits agree only to within tol"
# Any other reason is a difference that docs/python.md lists.
MAY_FAIL = {
    "test_bad_input": "a dense model predicts sparse rows",
    "test_custom_kernel_not_array_input[SVR]": "it wants equality to the last digit",
    "test_gamma_scale": PRIVATE,
    "test_libsvm_convergence_warnings": "max_iter is ignored",
    "test_negative_sample_weights_mask_all_samples": WORDING,
    "test_negative_weight_equal_coeffs[partial-mask-label-1": "negative weights are refused",
    "test_negative_weights_svc_leave_just_one_label": WORDING,
    "test_negative_weights_svc_leave_two_labels[partial-mask-label-1": "negative weights are refused",
    "test_probability_raises_futurewarning": "probability is not deprecated",
    "test_sparse_oneclasssvm[": TOLERANCE,
    "test_sparse_precomputed": WORDING,
    "test_svc[": TOLERANCE,
    "test_svc_invalid_break_ties_param": "break_ties is ignored",
    "test_svc_iris[rbf": TOLERANCE,
    "test_svc_nonfinite_params": WORDING,
    "test_svc_nusvc_probA_probB_deprecated": "probability is not deprecated",
    "test_svc_ovr_tie_breaking": "break_ties is ignored",
    "test_svc_raises_error_internal_representation": PRIVATE,
    "test_svr_errors": "fit refuses a kernel of the wrong shape",
    "test_timeout": "max_iter is ignored",
    "test_tweak_params": PRIVATE,
}


def test_they_fail_only_for_known_reasons(tmp_path):
    files = [Path(sklearn.svm.__file__).parent / "tests" / name for name in ("test_svm.py", "test_sparse.py")]
    (tmp_path / "pytest.ini").touch()
    options = [
        "-q",
        "-rf",
        "--tb=no",
        "-Wignore",
        "-ptests.pnpe_core.as_scikit_learn",
        "-pno:cacheprovider",
        "-c",
    ]
    command = [sys.executable, "-m", "pytest", *options, tmp_path / "pytest.ini", *files]
    output = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True).stdout
    failed = re.findall(r"^FAILED \S*?::(\S+)", output, re.MULTILINE)
    assert [name for name in failed if not name.startswith(tuple(MAY_FAIL))] == []
    assert int(re.search(r"(\d+) passed", output)[1]) >= 180, output
