"""The examples of the manual and the example scripts, run as they are written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[3]
PAGES = [
    "README.md",
    "crates/python/README.md",
    "docs/python.md",
    "docs/joint-space.md",
    "docs/contact.md",
    "docs/analysis.md",
    "docs/derivatives.md",
]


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


def figures_of(example, *arguments):
    """The numbers that an example prints."""
    script = ROOT / f"crates/python/examples/{example}.py"
    output = subprocess.check_output([sys.executable, script, *arguments], text=True, timeout=240)
    return [float(number) for number in re.findall(r"\d+(?:\.\d+)?", output)]


def figure_of(example, *arguments):
    return figures_of(example, *arguments)[-1]


def test_operational_space_control_follows_the_circle_within_a_millimetre():
    assert figure_of("operational_space") < 1


def test_the_grasp_lifts_the_cube_with_the_hand():
    assert figure_of("grasp") == pytest.approx(0.2, abs=0.005)


def test_predictive_sampling_swings_the_pole_up():
    assert figure_of("predictive_sampling") < 5


@pytest.mark.corpus
@pytest.mark.parametrize(("robot", "distance_in_mujoco"), [("go1", 3.88), ("g1", 4.58)])
def test_a_trained_gait_walks_from_the_sensors(robot, distance_in_mujoco):
    [path] = re.findall(rf" {robot}-gait (.*)", (ROOT / "benches/robots.txt").read_text())
    scene = Path(os.environ["LINKWORK_ROBOTS"]) / path
    weights = Path(os.environ["LINKWORK_SHARED"]) / f"policies/{robot}.npz"
    assert figure_of("gait", scene, weights) == pytest.approx(distance_in_mujoco, rel=0.15)


def test_identification_finds_a_mass_and_a_friction():
    gradients, *found = figures_of("identification")
    assert gradients <= 30
    assert found == pytest.approx([3.0, 0.45], rel=0.01)


def test_ilqr_finds_hops_to_a_goal():
    landings, distance = figures_of("ilqr", "hopper")
    assert landings >= 2 and distance < 0.05


def test_ilqr_pushes_a_box_to_a_pose():
    millimetres, degrees = figures_of("ilqr", "finger")
    assert millimetres < 5 and degrees < 2


@pytest.mark.corpus
def test_lqr_keeps_a_humanoid_standing_after_a_push_that_fells_it():
    [path] = re.findall(r" g1 (.*)", (ROOT / "benches/robots.txt").read_text())
    start, without, held = figures_of("lqr", Path(os.environ["LINKWORK_ROBOTS"]) / path)
    assert without < 0.3 and held == pytest.approx(start, abs=0.01)
