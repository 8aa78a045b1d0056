import os
import shutil
import subprocess
import sys
from pathlib import Path

import basketwatch

OWN_FILE = """
from basketwatch.mining.jit import kernel
from basketwatch.mining.trail import NOTE_HEADER

@kernel
def header():
    return NOTE_HEADER

print(header(), len(header.stats.cache_hits))
"""


def test_a_kernel_is_compiled_anew_when_what_it_uses_changes(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(basketwatch.__file__).parent, tmp_path / "basketwatch", ignore=skipped)
    (tmp_path / "own.py").write_text(OWN_FILE)

    def value_and_hits():
        return subprocess.check_output([sys.executable, tmp_path / "own.py"], text=True).split()

    assert [value_and_hits(), value_and_hits()] == [["3", "0"], ["3", "1"]]
    used = tmp_path / "basketwatch/mining/trail.py"
    used.write_text(used.read_text().replace("NOTE_HEADER = 3", "NOTE_HEADER = 40"))
    assert value_and_hits() == ["40", "0"]


def test_with_no_folder_to_write_to_kernels_are_compiled_each_time(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(basketwatch.__file__).parent, tmp_path / "basketwatch", ignore=skipped)
    (tmp_path / "own.py").write_text(OWN_FILE)
    for folder in {path.parent for path in tmp_path.rglob("*.py")}:
        (folder / "__pycache__").touch()  # not even root can write into a file
    command, env = [sys.executable, tmp_path / "own.py"], {"HOME": os.devnull}
    assert [subprocess.check_output(command, env=env) for _ in "12"] == [b"3 0\n"] * 2
