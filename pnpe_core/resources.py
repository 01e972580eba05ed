"""The threads and the memory that this process really has."""

from functools import cache
from pathlib import Path

from joblib import cpu_count

_DEFAULT_MB = 2048
_MEMORY_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@cache
def available_threads() -> int:
    return int(cpu_count())  # heeds both the affinity mask and a container's quota


def thread_count(n_jobs: int | None) -> int:
    """None is every core. Negative numbers count back from that, as in scikit-learn."""
    available = available_threads()
    if n_jobs is None:
        return available
    return max(available + 1 + n_jobs, 1) if n_jobs < 0 else min(int(n_jobs), available)


@cache
def _default_bytes() -> float:
    limits = [path.read_text().strip() for path in map(Path, _MEMORY_LIMITS) if path.is_file()]
    return min([_DEFAULT_MB * 2.0**20, *(int(limit) / 4 for limit in limits if limit.isdigit())])


def memory_bytes(memory_mb: float | None) -> float:
    return _default_bytes() if memory_mb is None else memory_mb * 2.0**20
