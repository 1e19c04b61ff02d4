"""Replay pages as strings and in notebooks, and replays of poses."""

import base64
import html
import json
import re
import zlib

import nbclient
import nbformat
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from linkwork import Simulation, SimulationError


def read(page):
    """A page's header, and its poses by frame and body."""
    header, packed = re.findall(r'<script id="replay-\w+"[^>]*>([^<]*)', page)
    header = json.loads(header)
    start, length = header["arrays"]["poses"]
    words = np.frombuffer(zlib.decompress(base64.b64decode(packed)), "<f4")
    return header, words[start : start + length].reshape(len(header["times"]), -1, 7)


def test_the_string_is_what_the_file_holds(pendulum, tmp_path):
    with pendulum.record() as memory, pendulum.record(tmp_path / "run.html") as file:
        pendulum.step(50)
        assert read(memory.html())[0]["times"][-1] == pendulum.time
        pendulum.step(50)
    pendulum.step(50)
    assert memory.html() == file.html() == (tmp_path / "run.html").read_text("utf-8")
    assert read(memory.html())[0]["stop"] is None

    table = pendulum.record(tmp_path / "run.csv")
    assert table._repr_html_() is None
    with pytest.raises(ValueError, match="CSV recording has no page"):
        table.html()


def test_a_recording_displays_itself_in_a_notebook(tmp_path):
    cells = [
        "import linkwork\nsim = linkwork.Simulation(linkwork.Model.scene('pendulum'))",
        "with sim.record('run.html') as recording:\n    sim.step(24)\nrecording",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=120, startup_timeout=120)
    [output] = notebook.cells[1].outputs
    frame = re.fullmatch(r'<iframe [^<>]* srcdoc="([^"<>]*)"></iframe>', output.data["text/html"])
    assert html.unescape(frame[1]) == (tmp_path / "run.html").read_text("utf-8")


def test_a_page_says_what_stopped_its_run(pendulum):
    def stop(recorder):
        return read(recorder.html())[0]["stop"]

    with pytest.raises(KeyboardInterrupt), pendulum.record() as recorder:
        pendulum.step(5)
        raise KeyboardInterrupt
    assert stop(recorder) == {"time": pytest.approx(0.005), "cause": "interrupted"}

    recorder = pendulum.record()
    with pytest.raises(SimulationError):
        pendulum.step(20, controls=[1e308])
    assert re.match("SimulationError: .*bob", stop(recorder)["cause"])


def test_a_path_of_coordinates_is_replayed_without_stepping(pendulum, tmp_path):
    before, angles = pendulum.snapshot().to_bytes(), np.linspace(0.5, 7, 30)
    recorder = pendulum.replay(tmp_path / "path.html", q=angles[:, None], interval=0.1)
    assert pendulum.snapshot().to_bytes() == before
    assert recorder.html() == (tmp_path / "path.html").read_text("utf-8")
    header, poses = read(recorder.html())
    assert_allclose(header["times"], 0.1 * np.arange(30))
    assert_allclose(poses[:, 0, :3].T, [np.cos(angles), 0 * angles, -np.sin(angles)], atol=1e-6)


def test_poses_of_bodies_are_replayed_as_given(crate):
    positions = [[[0, 0, 1]], [[1, 2, -3]]]
    orientations = [[[0, 2, 0, 0]], [[0, 1, 0, 0]]]
    _, poses = read(Simulation(crate).replay(positions=positions, orientations=orientations).html())
    assert_array_equal(poses[:, 0], [[0, 0, 1, 1, 0, 0, 0], [1, 2, -3, 1, 0, 0, 0]])
    qpos = [[0, 0, 1, 0, 1, 0, 0], [1, 2, -3, 0, 1, 0, 0]]
    assert_allclose(read(Simulation(crate).replay(qpos=qpos).html())[1], poses, atol=1e-7)


@pytest.mark.parametrize(
    ("named", "arguments"),
    [
        ("give ", {}),
        ("give ", {"q": [[0]], "positions": [[[0, 0, 0]]]}),
        ("at least one pose", {"q": []}),
        (r"q must have shape \(n, 1\)", {"q": [0, 1]}),
        ("q must be finite", {"q": [[0], [np.nan]]}),
        ("interval", {"q": [[0]], "interval": 0}),
        ("orientations", {"positions": [[[0, 0, 0]]], "orientations": [[[0, 0, 0, 0]]]}),
    ],
)
def test_bad_poses_are_named_and_leave_the_file(pendulum, tmp_path, named, arguments):
    path = tmp_path / "kept.html"
    path.write_text("kept")
    with pytest.raises(ValueError, match=named):
        pendulum.replay(path, **arguments)
    assert path.read_text() == "kept"
