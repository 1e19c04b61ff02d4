"""Steps one MuJoCo model for the comparison. Requests and replies are lines of JSON."""

import copy
import json
import sys
import time
from typing import Any

import mujoco  # type: ignore[import-untyped, unused-ignore]
import numpy as np

Message = dict[str, Any]


class Worker:
    """MuJoCo with its default solver, Newton."""

    def __init__(self, setup: Message) -> None:
        if setup["file"]:
            self.model = mujoco.MjModel.from_xml_path(setup["file"])
        else:
            self.model = mujoco.MjModel.from_xml_string(setup["text"])
        self.substeps: int = setup["substeps"]
        self.controls: list[list[float]] = setup["controls"]
        self.hold: int = setup["hold"]
        options = self.model.opt
        options.timestep = setup["timestep"] / self.substeps
        options.solver = mujoco.mjtSolver.mjSOL_NEWTON
        integrators = mujoco.mjtIntegrator
        options.integrator = integrators.mjINT_RK4 if setup["rk4"] else integrators.mjINT_EULER
        if setup["stiff"]:
            self.model.eq_solref[:, 0] = self.model.geom_solref[:, 0] = 2 * options.timestep
            self.model.eq_solimp[:, :2] = self.model.geom_solimp[:, :2] = 0.999
        self.restart()
        self.start_energy, self.start_position = self.survey()

    def restart(self) -> None:
        self.data = mujoco.MjData(self.model)
        self.steps = 0
        self.joint_gap = 0.0
        self.penetration = 0.0

    def advance(self, steps: int, observe: bool) -> float:
        """Returns the seconds spent inside mj_step."""
        seconds = 0.0
        end = self.steps + steps
        while self.steps < end:
            batch = 1 if observe else end - self.steps
            if self.controls:
                self.data.ctrl[:] = self.controls[self.steps // self.hold]
                batch = min(batch, self.hold - self.steps % self.hold)
            model, data, count = self.model, self.data, batch * self.substeps
            start = time.perf_counter()
            mujoco.mj_step(model, data, count)
            seconds += time.perf_counter() - start
            self.steps += batch
            if observe:
                self.observe()
        return seconds

    def observe(self) -> None:
        data = self.data
        # After a blow-up MuJoCo resets the state and carries on.
        kinds = mujoco.mjtWarning
        blow_ups = (kinds.mjWARN_BADQPOS, kinds.mjWARN_BADQVEL, kinds.mjWARN_BADQACC)
        if any(data.warning[kind].number for kind in blow_ups):
            raise ValueError("unstable")
        if data.ne:
            gaps = np.linalg.norm(data.efc_pos[: data.ne].reshape(-1, 3), axis=1)
            self.joint_gap = max(self.joint_gap, float(gaps.max()))
        if data.ncon:
            self.penetration = max(self.penetration, -float(data.contact.dist.min()))

    def survey(self) -> tuple[float, list[float]]:
        """The energy and the last body's position, found without disturbing the run."""
        model, data = self.model, copy.copy(self.data)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_tendon(model, data)
        mujoco.mj_makeM(model, data)
        mujoco.mj_energyPos(model, data)
        mujoco.mj_energyVel(model, data)
        return float(data.energy.sum()), list(data.xpos[-1])

    def accuracy(self) -> Message:
        energy, position = self.survey()
        return {
            "joint_gap": self.joint_gap,
            "penetration": self.penetration,
            "drift": float(np.linalg.norm(np.subtract(position, self.start_position))),
            "energy_change": energy - self.start_energy,
        }

    def answer(self, request: Message) -> Message:
        if request["call"] == "advance":
            return {"seconds": self.advance(request["steps"], request["observe"])}
        if request["call"] == "accuracy":
            return self.accuracy()
        self.restart()
        return {}


def main() -> None:
    """The first request sets the model up."""
    # By default a warning is printed and also written to a log in the working directory.
    mujoco.set_mju_user_warning(lambda _: None)
    worker = None
    for line in sys.stdin:
        reply: Message = {}
        try:
            if worker is None:
                worker = Worker(json.loads(line))
            else:
                reply = worker.answer(json.loads(line))
        except (ValueError, mujoco.FatalError) as error:
            cause = " ".join(str(error).split())
            too_deep = "XML_ELEMENT_DEPTH_EXCEEDED" in cause
            reply = {"error": "refused: nested too deep" if too_deep else cause[:100]}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
