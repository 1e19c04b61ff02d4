"""Central differences of a whole step, which the derivatives are judged against."""

import copy

import numpy as np


def state_of(sim):
    return sim.qpos, sim.qvel, sim.act, sim.controls


def place(sim, state):
    sim.qpos, sim.qvel, sim.act, sim.controls = state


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
    inputs = np.eye(2 * model.nv + model.na + len(state[3]))
    still = 0 * inputs[0]
    pairs = [(after(sim, state, size * e), after(sim, state, -size * e), 2 * size) for e in inputs]
    for path in parameters:
        value = np.array(model.parameter(path))
        for unit in np.eye(value.size).reshape(value.size, *value.shape):
            step = size * (unit + unit.T) / 2
            step = step * 100 * np.abs(value).max() if path.endswith(("mass", "inertia")) else step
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
    return np.array(states).T, np.array([(a.sensordata - b.sensordata) / w for a, b, w in pairs]).T


def error(found, expected):
    """The largest difference, as a share of the largest entry."""
    return np.abs(found - expected).max(initial=0) / max(np.abs(expected).max(initial=0), 1e-3)


def errors(sim, parameters=(), size=1e-6, sensors=False):
    """The errors of A by positions, of its other columns, of B and of each parameter's columns.

    There are none if differences of two sizes disagree, since a switch then lies between them.
    """
    place(sim, state_of(sim))
    found, nv = sim.derivatives(parameters=parameters), sim.model.nv
    parts = (found.C, found.D, found.Q) if sensors else (found.A, found.B, found.P)
    widths = [np.size(sim.model.parameter(path)) for path in parameters]
    edges = np.cumsum([nv, parts[0].shape[1] - nv, parts[1].shape[1], *widths])[:-1]
    wide, narrow = (differences(sim, parameters, s)[sensors] for s in (size, size / 3))
    ours, wide, narrow = (np.split(all, edges, axis=1) for all in (np.hstack(parts), wide, narrow))
    if found.on_switch or max(map(error, wide, narrow)) > 3e-5:
        return None
    return list(map(error, ours, wide))
