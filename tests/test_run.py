"""`./run` finds the right Python, or says at once how to get it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture
def clone(tmp_path):
    """The script, and a PATH whose only Python is of another version."""
    for folder in ("clone", "bin"):
        (tmp_path / folder).mkdir()
    for name in ("run", ".python-version", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path / "clone")
    for tool in ("cat", "cksum", "dirname"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    other_python(tmp_path / "bin" / "python3")
    return tmp_path / "clone"


def other_python(path):
    pretend = "import sys; sys.version_info = (3, 15); sys.argv.pop(0); exec(sys.argv[0])"
    path.write_text(f"#!/bin/sh\nshift\nexec {sys.executable} -c '{pretend}' \"$@\"\n")
    path.chmod(0o755)


def run(clone, **variables):
    env = {"PATH": str(clone.parent / "bin"), "PIP_NO_INDEX": "1", "PIP_CONFIG_FILE": os.devnull}
    command = [clone / "run", "--version"]
    return subprocess.run(command, cwd="/", env=env | variables, capture_output=True, text=True)


def test_with_no_python_of_the_version_it_stops_with_the_remedy(clone):
    done = run(clone)
    assert done.returncode == 2
    assert "needs Python 3.14" in done.stderr
    assert "PYTHON=python3 is not Python 3.14" in run(clone, PYTHON="python3").stderr
    assert not (clone / ".venv").exists()


def test_an_environment_made_by_another_python_is_replaced(clone):
    (clone.parent / "bin" / "python3.14").symlink_to(Path(sys.executable).resolve())
    (clone / ".venv" / "bin").mkdir(parents=True)
    for name in ("python", "pip", "left-over"):
        other_python(clone / ".venv" / "bin" / name)
    assert "Installing into .venv" in run(clone).stderr  # which then fails, having no index
    assert "version = 3.14." in (clone / ".venv" / "pyvenv.cfg").read_text()
    assert not (clone / ".venv" / "bin" / "left-over").exists()
