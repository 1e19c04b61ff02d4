"""Central differences of a whole step, which the derivatives are judged against."""

import copy

import numpy as np


def state_of(sim):
    return sim.qpos, sim.qvel, sim.act, sim.controls


def place(sim, state):
    sim.qpos, sim.qvel, sim.act, sim.controls = state


def shake(sim, rng):
    """Moves a little, since whatever rests on a hard contact or a limit is next to a corner."""
    sim.qpos = sim.model.advance_qpos(sim.qpos, 1e-5 * rng.normal(size=sim.model.nv))
    sim.assemble()


def after(start, state, change, parameters=None):
    """A copy of `start` after a step from a state that was changed by (δqpos, qvel, act, ctrl)."""
    sim, (qpos, qvel, act, controls) = copy.copy(start), state
    if parameters:
        sim.set_parameters(parameters)
    dq, dv, da, du = np.split(change, np.cumsum([len(qvel), len(qvel), len(act)]))
    place(sim, (sim.model.advance_qpos(qpos, dq), qvel + dv, act + da, controls + du))
    sim.step()
    return sim


def differences(sim, parameters=(), size=1e-6):
    """[A B P] and [C D Q]. A parameter that cannot go lower is differenced on one side."""
    state, model = state_of(sim), sim.model
    inputs = size * np.diag([1] * model.nv + [30] * (model.nv + model.na + model.nu))
    still = 0 * inputs[0]
    pairs = [(after(sim, state, e), after(sim, state, -e), 2 * e.sum()) for e in inputs]
    for path in parameters:
        value = np.array(model.parameter(path))
        for unit in np.eye(value.size).reshape(value.size, *value.shape):
            step = size * (unit + unit.T) / 2
            if path.endswith("inertia"):
                step = step * 100 * np.abs(value).max()
            elif not path.endswith(("position", "size", "range", "armature")):
                step = step * 30
            more = after(sim, state, still, {path: value + step})
            try:
                less, width = after(sim, state, still, {path: value - step}), 2 * step.sum()
            except ValueError:
                less, width = after(sim, state, still), step.sum()
            pairs.append((more, less, width))
    states = [
        np.r_[model.qpos_difference(b.qpos, a.qpos), a.qvel - b.qvel, a.act - b.act] / width
        for a, b, width in pairs
    ]
    sensors = [(a.sensordata - b.sensordata) / width for a, b, width in pairs]
    return np.array(states).T, np.array(sensors).T


def error(found, expected):
    """The largest difference, as a share of the largest entry."""
    return np.abs(found - expected).max(initial=0) / max(np.abs(expected).max(initial=0), 1e-3)


def errors(sim, parameters=(), size=3e-7, sensors=False, ratio=3):
    """The error of each block of columns, by name. It is empty for a state on a switch.

    A block is left out if differences of two sizes disagree, since a switch then lies between them.
    """
    place(sim, state_of(sim))
    found, nv = sim.derivatives(parameters=parameters), sim.model.nv
    if found.on_switch:
        return {}
    widths = [np.size(sim.model.parameter(path)) for path in parameters]
    edges = np.cumsum([nv, len(found.A) - nv, sim.model.nu, *widths])[:-1]
    wide, narrow = (differences(sim, parameters, s) for s in (size, size / ratio))
    kinds = {"state": (found.A, found.B, found.P)}
    if sensors:
        kinds["sensors"] = (found.C, found.D, found.Q)
    return {
        f"{kind} by {name}": error(ours, first)
        for (kind, parts), *theirs in zip(kinds.items(), wide, narrow, strict=False)
        for name, ours, first, second in zip(
            ["qpos", "qvel", "controls", *parameters],
            *(np.split(all, edges, axis=1) for all in (np.hstack(parts), *theirs)),
            strict=True,
        )
        if error(first, second) < 3e-5
    }
