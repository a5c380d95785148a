import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import weir
from cell_files import needs_hdf5

ROOT = Path(__file__).resolve().parents[2]


def run_python(*words, folder):
    # A relative PYTHONPATH would not find the package from another folder.
    path = [str(Path(weir.__file__).absolute().parents[1]), os.environ.get("PYTHONPATH")]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, path))}
    subprocess.run([sys.executable, "-B", *words], cwd=folder, env=environment, check=True)


@pytest.mark.parametrize(
    "name",
    [
        "parquet_batches.py",
        "dask_cluster.py",
        "recommender.py",
        "network.py",
        "panel_regression.py",
        pytest.param("single_cell.py", marks=needs_hdf5),
    ],
)
def test_example_checks_its_own_result(name, tmp_path):
    run_python(ROOT / "examples" / name, folder=tmp_path)


def test_the_python_in_the_docs_runs(tmp_path):
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    programs = [
        "".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S)) for page in pages
    ]
    assert any(programs)
    for program in filter(None, programs):
        run_python("-c", program, folder=tmp_path)
