"""Runs git."""

import subprocess
from pathlib import Path

from fvstudy.errors import StudyError


def git(folder: Path, *arguments: str) -> bytes:
    """Run git in a folder and return its output, or raise an error with git's own message."""
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True)
    except FileNotFoundError as error:
        raise StudyError(f"a study is a git repository, and git cannot be run: {error}") from None
    if done.returncode:
        raise StudyError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
