"""Writes what MuJoCo makes of MJCF files, as JSON for the Rust tests to compare with.

Usage: oracle.py OUTPUT GROUP=FOLDER...
"""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Record = dict[str, Any]

STATES = 3
BALL, FREE = int(mujoco.mjtJoint.mjJNT_BALL), int(mujoco.mjtJoint.mjJNT_FREE)
OFF = mujoco.mjtDisableBit


def name(item: Any, tag: str) -> str:
    """The name that linkwork gives a body or a joint."""
    return str(item.name or f"{tag}#{item.id}")


def bodies(spec: mujoco.MjSpec, model: mujoco.MjModel) -> list[Record]:
    """Each body's mass, and its frame, centre and inertia in the world."""
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    with_mesh = {model.geom_bodyid[geom.id] for geom in spec.geoms if geom.meshname}
    records = []
    for index in range(1, model.nbody):
        axes = data.ximat[index].reshape(3, 3)
        records.append(
            {
                "name": name(model.body(index), "body"),
                "mass": model.body_mass[index],
                "position": data.xpos[index].copy(),
                "rotation": data.xquat[index].copy(),
                "center": data.xipos[index].copy(),
                "inertia": (axes * model.body_inertia[index] @ axes.T).ravel(),
                "has_mesh": index in with_mesh,
            }
        )
    return records


def scalar_joints(model: mujoco.MjModel) -> list[Record]:
    """The limits and dry friction of hinges and slides, which the accelerations leave out."""
    joints = (model.joint(index) for index in range(model.njnt))
    return [
        {
            "name": name(joint, "joint"),
            "limits": joint.range + joint.margin * [1, -1] if joint.limited[0] else None,
            "friction": model.dof_frictionloss[joint.dofadr[0]],
        }
        for joint in joints
        if joint.type[0] not in (BALL, FREE)
    ]


def random_state(model: mujoco.MjModel, random: np.random.Generator, reach: float) -> mujoco.MjData:
    """Moves each freedom by up to `reach` radians, or as many model sizes."""
    data = mujoco.MjData(model)
    is_slide = model.jnt_type[model.dof_jntid] == int(mujoco.mjtJoint.mjJNT_SLIDE)
    scale = np.where(is_slide, model.stat.meansize, 1.0)
    mujoco.mj_integratePos(model, data.qpos, random.uniform(-1, 1, model.nv) * scale, reach)
    data.qvel[:] = random.uniform(-1, 1, model.nv) * scale
    data.ctrl[:] = random.uniform(-1.2, 1.2, data.ctrl.size)
    data.act[:] = random.uniform(0.1, 0.4, model.na)
    data.mocap_pos[:] += random.uniform(-0.1, 0.1, (model.nmocap, 3)) * reach
    return data


def equality_rows(model: mujoco.MjModel, data: mujoco.MjData, qpos: Array) -> tuple[Array, Array]:
    """The error and the Jacobian of the equalities at `qpos`."""
    moved = mujoco.MjData(model)
    moved.qpos[:], moved.mocap_pos[:] = qpos, data.mocap_pos
    mujoco.mj_fwdPosition(model, moved)
    return moved.efc_pos.copy(), moved.efc_J.reshape(moved.nefc, model.nv).copy()


def close_equalities(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Moves the state onto the equalities, by Newton's method and a projection."""
    for _ in range(100):
        error, jacobian = equality_rows(model, data, data.qpos)
        inverse = np.linalg.pinv(jacobian, rcond=1e-9)
        if np.abs(error).max() < 1e-14:
            break
        mujoco.mj_integratePos(model, data.qpos, -inverse @ error, 1.0)
    data.qvel[:] -= inverse @ jacobian @ data.qvel


def hard_acceleration(model: mujoco.MjModel, data: mujoco.MjData) -> Array:
    """The dense solve of M a = f + Jᵀλ with J a + J̇ v = 0, in place of MuJoCo's soft one."""
    step, jacobians = 1e-6, []
    for time in (-step, 0.0, step):
        qpos = data.qpos.copy()
        mujoco.mj_integratePos(model, qpos, data.qvel, time)
        jacobians.append(equality_rows(model, data, qpos)[1])
    before, jacobian, after = jacobians
    response = np.zeros_like(jacobian)
    mujoco.mj_solveM(model, data, response, jacobian)
    drift = jacobian @ data.qacc_smooth + (after - before) @ data.qvel / (2 * step)
    forces = np.linalg.lstsq(jacobian @ response.T, -drift, rcond=1e-12)[0]
    return np.asarray(data.qacc_smooth + response.T @ forces)


def key(data: mujoco.MjData) -> str:
    """The state as the attributes of an MJCF keyframe."""
    vectors = {"qpos": data.qpos, "qvel": data.qvel, "ctrl": data.ctrl, "act": data.act}
    vectors["mpos"] = data.mocap_pos.ravel()
    return " ".join(f'{k}="{" ".join(map(repr, v.tolist()))}"' for k, v in vectors.items())


def motion(model: mujoco.MjModel, random: np.random.Generator, equalities: bool) -> Record:
    """A random state, with its poses and its joints' accelerations."""
    data = random_state(model, random, 0.1 if equalities else 0.4)
    if equalities:
        close_equalities(model, data)
    mujoco.mj_forward(model, data)
    acceleration = hard_acceleration(model, data) if equalities else data.qacc_smooth
    joints = []
    for joint in (model.joint(index) for index in range(model.njnt)):
        kind = {BALL: "ball", FREE: "free"}.get(joint.type[0], "scalar")
        label = (
            name(model.body(joint.bodyid[0]), "body") if kind == "free" else name(joint, "joint")
        )
        values = acceleration[model.dof_jntid == joint.id]
        joints.append({"kind": kind, "name": label, "acceleration": values})
    return {
        "key": key(data),
        "equalities": equalities,
        "positions": data.xpos[1:].copy(),
        "rotations": data.xquat[1:].copy(),
        "joints": joints,
    }


def overlaps(model: mujoco.MjModel, random: np.random.Generator) -> Record:
    """A tangled state, and the pairs of geoms that MuJoCo lets touch in it."""
    data = random_state(model, random, 1.5)
    data.qvel[:] = 0
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    mujoco.mj_collision(model, data)
    contacts = [
        {"geoms": np.sort(c.geom), "gap": c.dist, "rows": c.dim, "friction": c.friction[[0, 2, 3]]}
        for c in data.contact
    ]
    return {"key": key(data), "size": model.stat.meansize, "contacts": contacts}


def describe(path: Path) -> Record | None:
    """`None` for a file that MuJoCo cannot load on its own, or that has no body."""
    try:
        spec = mujoco.MjSpec.from_file(str(path))
        model = spec.compile()
    except ValueError as error:
        print(f"MuJoCo does not load {path.name}: {str(error).splitlines()[0]}", file=sys.stderr)
        return None
    if model.nv == 0:
        return None
    random = np.random.default_rng(1)
    record: Record = {"path": str(path.resolve()), "bodies": bodies(spec, model), "motions": []}
    record["scalar_joints"] = scalar_joints(model)
    record["overlaps"] = [overlaps(model, random) for _ in range(STATES)]
    has_equalities = model.eq_active0.any() and not model.opt.disableflags & OFF.mjDSBL_CONSTRAINT
    model.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
    model.opt.disableflags |= OFF.mjDSBL_CONTACT | OFF.mjDSBL_LIMIT | OFF.mjDSBL_FRICTIONLOSS
    if has_equalities:
        record["motions"] += [motion(model, random, True) for _ in range(STATES)]
    model.opt.disableflags |= OFF.mjDSBL_EQUALITY
    record["motions"] += [motion(model, random, False) for _ in range(STATES)]
    return record


def main(output: str, *groups: str) -> None:
    """Describes every model below each group's folder."""
    mujoco.set_mju_user_warning(lambda message: print(message, file=sys.stderr))
    warnings.simplefilter("ignore")
    answers: dict[str, list[Record]] = {}
    for group, folder in (argument.split("=", 1) for argument in groups):
        records = map(describe, sorted(Path(folder).rglob("*.xml")))
        answers.setdefault(group, []).extend(record for record in records if record)
    Path(output).write_text(json.dumps(answers, default=lambda array: array.tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
