"""Accelerations, trajectories, equilibrium and modes."""

import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

import linkwork

ROOT = Path(__file__).parents[3]
G, INERTIA = 9.81, 0.33
ROD = """
<mujoco>
  <worldbody><body name="rod">
    <joint name="pivot" axis="0 1 0" {}/><site name="tip" pos="1 0 0"/>
    <inertial pos=".5 0 0" mass="1" diaginertia=".001 .08 .08"/>
  </body></worldbody>
  <actuator><motor joint="pivot" gear="2"/></actuator>
</mujoco>"""


def rod(attributes=""):
    return linkwork.Simulation(linkwork.Model.from_mjcf(ROD.format(attributes)))


def test_modes_leave_the_simulation_and_equilibrate_moves_it():
    sim = rod('damping=".1"')
    sim.qvel = [3]
    modes = sim.modes()
    assert (sim.qpos, sim.qvel) == ([0], [3])
    assert modes.frequencies == pytest.approx([np.sqrt(G / 2 / INERTIA) / 2 / np.pi], rel=1e-9)
    assert modes.shapes == pytest.approx(np.array([[INERTIA**-0.5]]))
    assert modes.damping_ratios == pytest.approx([0.05 / np.sqrt(G / 2 * INERTIA)])
    found = sim.equilibrate()
    assert [*sim.qpos, *sim.qvel, *found.qpos] == pytest.approx([np.pi / 2, 0, np.pi / 2])
    assert found.reactions.joints["pivot"] == pytest.approx([0, 0, G, 0, 0, 0])
    linear = found.linearized
    assert np.ravel([linear.mass, linear.damping, linear.stiffness]) == pytest.approx(
        [INERTIA, 0.1, G / 2]
    )


def test_an_unstable_equilibrium_or_none_is_an_error_that_changes_nothing():
    sim = rod()
    sim.qpos = [-np.pi / 2]
    for call in (sim.equilibrate, sim.modes):
        with pytest.raises(linkwork.SimulationError, match=r'unstable.*"pivot"'):
            call()
    assert not sim.equilibrate(stable=False).stable
    sim.qpos, sim.controls = [0.25], [3]
    with pytest.raises(linkwork.SimulationError, match=r'no equilibrium.*"pivot"'):
        sim.equilibrate()
    assert sim.qpos == [0.25]


def test_a_limit_that_only_touches_is_warned_of():
    sim = rod('range="0 90"')
    sim.qpos = [np.pi / 2]
    with pytest.warns(UserWarning, match='the limit of "pivot"'):
        assert len(sim.modes().frequencies) == 1


def test_a_trajectory_of_a_coordinate_a_point_or_a_frame_takes_the_same_forces():
    sim, t = rod(), np.array([0.2, 0.9])
    q, rate, acceleration, zero = t**2, 2 * t, 2 + 0 * t, 0 * t
    out, along = np.c_[np.cos(q), zero, -np.sin(q)], np.c_[-np.sin(q), zero, -np.cos(q)]
    point = (out, along * rate[:, None], 2 * along - out * rate[:, None] ** 2)
    turns = (
        np.c_[np.cos(q / 2), zero, np.sin(q / 2), zero],
        np.c_[zero, rate, zero],
        np.c_[zero, acceleration, zero],
    )
    frame = [np.c_[a, b] for a, b in zip(point, turns, strict=True)]
    for motion in (
        {"coordinates": {"pivot": (q, rate, acceleration)}},
        {"points": {"tip": point}},
        {"frames": {"tip": frame}},
    ):
        found = sim.actuator_forces(t, **motion)
        assert found.forces[:, 0] == pytest.approx(2 * INERTIA - G / 2 * np.cos(q))
        assert np.c_[found.qpos, found.qvel, found.qacc] == pytest.approx(
            np.c_[q, rate, acceleration]
        )
    with pytest.raises(ValueError, match='the rates of "pivot" must have shape'):
        sim.actuator_forces(t, coordinates={"pivot": (q, [0], q)})


def test_a_prescribed_motion_survives_a_pickle_and_a_moved_joint():
    sim = linkwork.Simulation(
        linkwork.Model.from_mjcf(ROD.format('type="slide"').replace("0 1 0", "0 0 1"))
    )
    sim.edit(lambda builder: builder.prescribe("lift", "pivot", polynomial=[0, 0, 1.5]))
    found = sim.accelerations()
    assert [*found.qacc, *found.linear[0], *found.reactions.multipliers["lift"]] == pytest.approx(
        [3, 0, 0, 3, G + 3]
    )
    model = pickle.loads(pickle.dumps(sim.model)).with_parameters({"body/rod/position": (0, 0, 2)})
    sim = linkwork.Simulation(model)
    sim.step(500)
    assert [*sim.qpos, sim.body("rod").position[2]] == pytest.approx([1.5, 3.5])


def test_the_four_bar_example_has_freudensteins_angles_and_their_gradient(capsys):
    example = runpy.run_path(
        ROOT / "crates/python/examples/four_bar_design.py", run_name="__main__"
    )

    def exact(lengths):
        crank, coupler, rocker = lengths
        reach = crank * 1j * np.exp(1j * example["ANGLES"]) - (1 - 0.2j)
        corner = np.arccos((rocker**2 + abs(reach) ** 2 - coupler**2) / (2 * rocker * abs(reach)))
        return np.angle(reach / 1j) - corner

    lengths = example["lengths"]
    angles, gradient = example["rocker_angles"](lengths)
    differences = [(exact(lengths + h) - exact(lengths - h)) / 2e-6 for h in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(angles, exact(lengths), atol=1e-9)
    np.testing.assert_allclose(gradient.T, differences, atol=1e-7)
    before, after = (abs(exact(x) - example["WANTED"]).max() for x in ([0.5, 1, 0.7], lengths))
    assert after < np.radians(0.2) < before / 20
    assert f"{np.degrees(after):.3f} degrees" in capsys.readouterr().out
