"""The examples of the manual and the example scripts, run as they are written."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[3]
PAGES = ["README.md", "crates/python/README.md", "docs/python.md"]


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_of_a_page_run(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)


def test_the_ray_sweep_matches_the_closed_form():
    script = ROOT / "crates/python/examples/ray_sweep.py"
    output = subprocess.check_output([sys.executable, script], text=True, timeout=240)
    rows = np.array(re.findall(r"^([\d.]+),([\d.]+),[\d.]+$", output, re.MULTILINE), dtype=float)
    assert rows.shape == (4, 2)
    np.testing.assert_allclose(rows[:, 1], 2.0**2 / (2 * rows[:, 0] * 9.81), rtol=0.01)
