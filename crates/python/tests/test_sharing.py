"""Simulations and batches that are shared with callbacks, threads and forked children."""

import multiprocessing
import threading

import pytest
from numpy.testing import assert_array_equal

from linkwork import Batch, Model, Simulation


class Calling:
    """A solver that calls a function and solves nothing."""

    def solve(self, problem, start, tolerance):
        self.call()
        return start


def refusals(busy):
    """The messages from every property, and every method that needs no argument."""
    messages = {}
    for name in [name for name in dir(busy) if not name.startswith("_")]:
        with pytest.raises((RuntimeError, TypeError)) as caught:
            getattr(busy, name)()
        if caught.type is RuntimeError:
            messages[name] = str(caught.value)
    assert {"model", "q", "step", "reset"} <= messages.keys()
    return messages


def test_use_inside_edit_names_the_cause(pendulum):
    def change(builder):
        for name, message in refusals(pendulum).items():
            assert "inside its own call" in message, name
        Batch(pendulum, 2)

    with pytest.raises(RuntimeError, match="Simulation cannot be used inside .* `edit`"):
        pendulum.edit(change)
    assert pendulum.step().converged


@pytest.mark.parametrize("runner", [lambda sim: sim, lambda sim: Batch(sim, 1)])
def test_use_from_a_second_thread_names_the_cause(pendulum, runner):
    solver, started, asked = Calling(), threading.Event(), threading.Event()
    solver.call = lambda: (started.set(), asked.wait(60))
    busy = runner(Simulation(pendulum.model, solver=solver))
    thread = threading.Thread(target=busy.step)
    thread.start()
    try:
        assert started.wait(60)
        for name, message in refusals(busy).items():
            assert f"{type(busy).__name__} is in use by another thread" in message, name
    finally:
        asked.set()
        thread.join()


def in_child(work):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    try:
        assert receiver.poll(60), "the child hangs"
        return receiver.recv()
    finally:
        child.kill()
        child.join()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("runner", [lambda sim: sim, lambda sim: Batch(sim, 2, threads=2)])
def test_forked_children_and_theirs_step_as_the_parent_does(runner):
    balls = "".join(
        f'<body pos="{k % 25} {k // 25} 0.1"><freejoint/><geom size="0.1"/></body>'
        for k in range(600)
    )
    text = f'<mujoco><worldbody><geom type="plane" size="1 1 1"/>{balls}</worldbody></mujoco>'
    threaded = runner(Simulation(Model.from_mjcf(text), threads=2))

    def advance():
        threaded.step(2)
        return threaded.positions

    advance()
    second, third = in_child(lambda: (advance(), in_child(advance)))
    assert_array_equal(second, advance())
    assert_array_equal(third, advance())


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_its_parents_recording_alone(pendulum, tmp_path):
    with pendulum.record(tmp_path / "run.csv") as recorder:
        pendulum.step(3)
        in_child(lambda: (pendulum.step(500).converged, recorder.close()))
        pendulum.step()
    times = [float(row.split(",")[0]) for row in (tmp_path / "run.csv").read_text().split()[1:]]
    assert times == pytest.approx([0, 0.001, 0.002, 0.003, 0.004])
