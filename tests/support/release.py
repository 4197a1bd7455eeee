"""The first release, taken from git, so that tests can have it write format 1."""

import io
import os
import subprocess
import sys
import tarfile

import pytest

from tests.support.scaled import ROOT

COMMIT = "e38ffc4"
FOLDERS = ("client", "worker", "api")
COMMAND = [sys.executable, "-m", "slowwave_api"]


def unpack(folder):
    """Returns the environment in which `COMMAND` is that release."""
    archive = subprocess.run(["git", "archive", COMMIT, *FOLDERS], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this clone lacks commit {COMMIT}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": os.pathsep.join(str(folder / name) for name in FOLDERS)}
