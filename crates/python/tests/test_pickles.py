import copy
import dataclasses
import os
import pickle
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from linkwork import Group, Model, Problem, Simulation, State

SAMPLES = Path(__file__).parent / "samples"


def bits(sim, steps):
    sim.step(steps)
    return sim.snapshot().to_bytes()


def test_a_run_continues_to_the_same_bits_by_every_route(tmp_path):
    settings = {"solver": "pgs", "iterations": 20, "timestep": 0.005}
    sim = Simulation(Model.scene("ragdoll"), **settings)
    sim.step(150)
    sim.save(tmp_path / "run.state")
    sim.model.save(tmp_path / "doll.lwm")
    state = pickle.loads(pickle.dumps(sim.snapshot()))
    from_state = Simulation(state.model, **settings)
    from_state.restore(State.from_bytes(state.model, state.to_bytes()))
    from_files = Simulation(Model.load(tmp_path / "doll.lwm"), **settings)
    from_files.restore(tmp_path / "run.state")
    script = (
        "import pickle, sys; sim = pickle.load(sys.stdin.buffer); sim.step(30);"
        "sys.stdout.buffer.write(sim.snapshot().to_bytes())"
    )
    elsewhere = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(sim))
    for route in [copy.copy(sim), from_state, from_files, sim]:
        assert bits(route, 30) == elsewhere


def test_pickles_of_version_1_still_load():
    model, state, sim, problem = pickle.loads((SAMPLES / "version-1.pickle").read_bytes())
    assert model.bodies == state.model.bodies == ["bob"]
    assert (sim.steps, sim.timestep, sim.controls[0]) == (10, 0.002, 1.0)
    assert_allclose(sim.qd, [(2 * 9.81 + 2) / 2.1 * 0.02], rtol=1e-3)
    sim.step()
    sim.restore(state)
    assert sim.steps == 10 and isinstance(problem, Problem)
    assert_allclose(problem.solve().impulses, [2])


def test_results_of_version_1_still_load():
    report, energy, group = pickle.loads((SAMPLES / "results-1.pickle").read_bytes())
    assert repr(report) == (
        "StepReport(status='stalled', residual=0.5, joint_gap=0.25, angular_gap=0.125, "
        "penetration=2.0, iterations=7, unconverged_steps=3, worst_row='a limit')"
    )
    assert not report.converged and pickle.loads(pickle.dumps(report)) == report
    assert (energy.total, group) == (3.0, Group("cone", 3, friction=(0.5, 0.0, 0.0)))


def test_pickles_of_version_2_still_load():
    sim, report, results = pickle.loads((SAMPLES / "version-2.pickle").read_bytes())
    settings = {
        "solver": "newton",
        "factorization": "dense",
        "integrator": "generalized-alpha:0.5",
        "budget": 10**9,
        "softness": "file",
    }
    assert settings.items() <= sim.__reduce__()[1][1].items()
    sim.step(10)
    assert_allclose(sim.qd, [(2 * 9.81 + 2) / 2.1 * 0.04], rtol=1e-3)
    assert (report.gave_way, report.gave_way_distance) == ("a contact", 0.25)
    # There is one of each kind of result, and each field holds its own name.
    assert len(results) == 21
    for result in results:
        fields = dataclasses.asdict(result)
        assert all(fields[name] == name for name in vars(result))


def test_a_foreign_or_cut_snapshot_is_refused(pendulum, crate):
    pendulum.step()
    before = pendulum.snapshot().to_bytes()
    with pytest.raises(ValueError, match="another model"):
        pendulum.restore(Simulation(crate).snapshot())
    with pytest.raises(ValueError, match="cut short"):
        State.from_bytes(pendulum.model, before[:-3])
    assert pendulum.snapshot().to_bytes() == before


@pytest.mark.skipif("LINKWORK_SHARED" not in os.environ, reason="needs Gymnasium's models")
def test_gymnasiums_models_pickle():
    paths = sorted(Path(os.environ["LINKWORK_SHARED"], "models/gymnasium").glob("*.xml"))
    assert len(paths) == 14
    for path in paths:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model = Model.load(path)
        runs = [Simulation(model), Simulation(pickle.loads(pickle.dumps(model)))]
        for sim in runs:
            sim.controls = [0.3] * len(model.actuators)
        assert bits(runs[0], 50) == bits(runs[1], 50), path.name
