"""From logs to stored results, verdicts and alerts. `evaluate` measures a table in memory."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .evaluation import evaluate

__all__ = ["evaluate"]


def __getattr__(name: str) -> Any:
    # On first use, so that commands that compute nothing do not wait for Numba and pandas.
    if name == "evaluate":
        from .evaluation import evaluate

        return evaluate
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
