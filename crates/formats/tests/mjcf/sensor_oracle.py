"""Puts sensors on all that MJCF files name, and writes what MuJoCo reads from them as JSON.

Usage: sensor_oracle.py OUTPUT FILE...
"""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np
from oracle import BALL, FREE, OFF, Record, key, random_state

RAYS = 200
SMOOTH = "limit='disable' frictionloss='disable' equality='disable'"
MOUNTED = "accelerometer gyro velocimeter magnetometer rangefinder"
RELATIVE = "pos quat xaxis yaxis zaxis linvel angvel"


def is_cut_short(model: mujoco.MjModel, geom: int) -> bool:
    """MuJoCo keeps the faces of only the first object in an OBJ file, and linkwork those of all."""
    if model.geom_type[geom] != int(mujoco.mjtGeom.mjGEOM_MESH):
        return False
    mesh = model.mesh(model.geom_dataid[geom])
    faces = model.mesh_face[mesh.faceadr[0] :][: mesh.facenum[0]]
    return bool(len(np.unique(faces)) < mesh.vertnum[0])


def has_own_axes(model: mujoco.MjModel, body: str) -> bool:
    """With two equal moments, a body's principal axes are a matter of round-off."""
    moments = np.sort(model.body(body).inertia)
    return bool(np.diff(moments).min() > 1e-6 * moments[2])


def extra_sensors(model: mujoco.MjModel) -> Iterator[str]:
    """Each kind of sensor, on each named thing that can have it."""

    def names(kind: str, count: int) -> list[str]:
        every = [getattr(model, kind)(index).name for index in range(count)]
        return [name for name in every if name][:: 1 + count // 40]

    bodies, sites = names("body", model.nbody), names("site", model.nsite)
    frames = [("site", name) for name in sites]
    geoms = names("geom", model.ngeom)
    frames += [("geom", name) for name in geoms if not is_cut_short(model, model.geom(name).id)]
    frames += [("body", name) for name in bodies if has_own_axes(model, name)]
    frames += [("xbody", name) for name in bodies]
    for kind, name in frames:
        place = f"objtype='{kind}' objname='{name}'"
        for what in RELATIVE.split():
            yield f"<frame{what} {place}/>"
            yield f"<frame{what} {place} reftype='xbody' refname='{bodies[-1]}'/>"
        yield f"<framelinacc {place}/><frameangacc {place}/>"
    for name in sites:
        yield from (f"<{kind} site='{name}'/>" for kind in MOUNTED.split())
        # linkwork counts a cable on a fused body as pulling on that body's first link.
        if model.nwrap == 0 or model.body_jntnum[model.site(name).bodyid[0]] > 0:
            yield f"<force site='{name}'/><torque site='{name}'/>"
    # MuJoCo puts the mass that `boundmass` gives an empty body at twice the body's offset.
    is_empty = (model.body_geomnum == 0) & (model.body_mass > 0) & (model.body_weldid == 0)
    for name in [name for name in bodies if model.body(name).weldid[0] or not is_empty.any()]:
        yield from (f"<subtree{what} body='{name}'/>" for what in ("com", "linvel", "angmom"))
    for name in names("joint", model.njnt):
        scalar = ["jointpos", "jointvel", "jointactuatorfrc"]
        kinds = {BALL: ["ballquat", "ballangvel"], FREE: []}.get(model.joint(name).type[0], scalar)
        yield from (f"<{kind} joint='{name}'/>" for kind in kinds)
    for name in names("tendon", model.ntendon):
        yield from (f"<tendon{what} tendon='{name}'/>" for what in ("pos", "vel", "actuatorfrc"))
    for name in names("actuator", model.nu):
        yield from (f"<actuator{what} actuator='{name}'/>" for what in ("pos", "vel"))
        # MuJoCo reads the force before a joint's own limit on it, and linkwork after.
        if not model.jnt_actfrclimited.any():
            yield f"<actuatorfrc actuator='{name}'/>"


def extended(text: str, sections: str) -> str:
    """A file's text with more sections at its end."""
    return f"{text.rpartition('</mujoco>')[0]}{sections}</mujoco>"


def compile_as(text: str, path: Path) -> mujoco.MjModel:
    """The model of a text whose assets lie where those of `path` do."""
    with tempfile.NamedTemporaryFile("w", suffix=".xml", dir=path.parent) as file:
        file.write(text)
        file.flush()
        return mujoco.MjModel.from_xml_path(file.name)


def readings(model: mujoco.MjModel, data: mujoco.MjData) -> list[Record]:
    """Each sensor's numbers, and what decides how closely they can agree."""
    records = []
    for index in range(model.nsensor):
        kind, item = model.sensor_objtype[index], model.sensor_objid[index]
        bodies = {mujoco.mjtObj.mjOBJ_SITE: model.site_bodyid}
        bodies[mujoco.mjtObj.mjOBJ_GEOM] = model.geom_bodyid
        owners = bodies.get(mujoco.mjtObj(kind))
        body = item if owners is None else owners[item]
        is_placed = owners is not None or kind in (1, 2)
        records.append(
            {
                "kind": mujoco.mjtSensor(model.sensor_type[index]).name[7:].lower(),
                "on": mujoco.mjtObj(kind).name[6:].lower(),
                "numbers": data.sensor(index).data.copy(),
                "is_still": bool(is_placed and model.body_dofnum[model.body_weldid[body]] == 0),
            }
        )
    return records


def rays(model: mujoco.MjModel, data: mujoco.MjData, random: np.random.Generator) -> list[Record]:
    """Rays from all around towards random geoms."""
    records, cut = [], [geom for geom in range(model.ngeom) if is_cut_short(model, geom)]
    for geom in random.integers(model.ngeom, size=RAYS):
        reach = max(model.geom_rbound[geom], 0.01)
        direction = random.normal(size=3)
        direction /= np.linalg.norm(direction)
        origin = data.geom_xpos[geom] + reach * (0.3 * random.normal(size=3) - 2 * direction)
        aside = np.linalg.norm(np.cross(data.geom_xpos[cut] - origin, direction), axis=1)
        if (aside < model.geom_rbound[cut]).any():
            continue
        hit, normal = np.zeros(1, dtype=np.int32), np.zeros(3)
        distance = mujoco.mj_ray(model, data, origin, direction, None, True, -1, hit, normal)
        is_mesh = hit[0] >= 0 and model.geom_dataid[hit[0]] >= 0
        ray = {"origin": origin, "direction": direction, "is_mesh": bool(is_mesh)}
        records.append(ray | {"distance": distance, "normal": normal})
    return records


def moving(path: Path) -> Record:
    """A random state, in which nothing touches."""
    sensors = "".join(extra_sensors(mujoco.MjModel.from_xml_path(str(path))))
    sections = f"<sensor>{sensors}</sensor><option><flag {SMOOTH}/></option>"
    model, random = compile_as(extended(path.read_text(), sections), path), np.random.default_rng(1)
    model.opt.disableflags |= OFF.mjDSBL_CONTACT
    model.opt.disableflags &= ~int(OFF.mjDSBL_SENSOR)
    data = random_state(model, random, 0.4)
    mujoco.mj_forward(model, data)
    return {
        "path": str(path),
        "sections": f"{sections}<keyframe><key name='state' {key(data)}/></keyframe>",
        "has_mesh": model.nmesh > 0,
        "sensors": readings(model, data),
        "rays": rays(model, data, random),
    }


def standing(path: Path) -> Record:
    """A quadruped that has stood for three seconds. Its legs get sites, so it is given whole."""
    spec = mujoco.MjSpec.from_file(str(path))
    sensors = ["<accelerometer site='imu'/>"]
    for leg in ("FR", "FL", "RR", "RL"):
        spec.site(leg).size[:] = 0.04
        # MuJoCo's feet are made as hard as linkwork's, so that both stand in one pose.
        spec.geom(leg).solimp[:3], spec.geom(leg).margin = [0.999, 0.999, 0.001], 0
        # Friction against spin, like that in joints, leaves the forces at rest indeterminate.
        spec.geom(leg).condim = 3
        spec.body(f"{leg}_hip").add_site(name=f"{leg}_mount")
        sensors += [f"<{kind} site='{leg}_mount'/>" for kind in ("force", "torque")]
        sensors += [f"<force site='{leg}'/><touch site='{leg}'/>"]
        sensors += [f"<contact geom1='{leg}' data='found force pos' reduce='netforce'/>"]
    for joint in spec.joints:
        joint.frictionloss = 0
    spec.option.noslip_iterations = 20
    text = extended(spec.to_xml(), f"<sensor>{''.join(sensors)}</sensor>")
    model = compile_as(text, path)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_step(model, data, 1500)
    text = extended(text, f"<keyframe><key name='state' {key(data)}/></keyframe>")
    mujoco.mj_step(model, data, 100)
    return {"path": str(path), "text": text, "sensors": readings(model, data)}


def main(output: str, *files: str) -> None:
    """Describes every file, and the one of Go1 also at rest."""
    mujoco.set_mju_user_warning(lambda message: print(message, file=sys.stderr))
    destination, paths = Path(output).resolve(), [Path(file).resolve() for file in files]
    answers = {
        "moving": [moving(path) for path in paths],
        "standing": [standing(path) for path in paths if path.parent.name == "unitree_go1"],
    }
    destination.write_text(json.dumps(answers, default=lambda array: array.tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
