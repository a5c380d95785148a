import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.parametrize("name", ["parquet_batches.py", "dask_cluster.py"])
def test_example_checks_its_own_result(name, tmp_path):
    subprocess.run([sys.executable, "-B", ROOT / "examples" / name], cwd=tmp_path, check=True)


def test_the_python_in_the_docs_runs(tmp_path):
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    programs = [
        "".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S)) for page in pages
    ]
    assert any(programs)
    for program in filter(None, programs):
        subprocess.run([sys.executable, "-B", "-c", program], cwd=tmp_path, check=True)
