"""A notebook-first, reproducible study of fact verification."""

from typing import TYPE_CHECKING, Any

from fvstudy.errors import StudyError

if TYPE_CHECKING:
    from fvstudy.precise.verifier import Verifier

__all__ = ["StudyError", "Verifier"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line need not wait for torch."""
    if name == "Verifier":
        from fvstudy.precise.verifier import Verifier

        return Verifier
    raise AttributeError(f"module 'fvstudy' has no attribute '{name}'")
