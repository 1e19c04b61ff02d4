"""Runs one robot in MuJoCo for the binary `robots`. Requests and replies are lines of JSON."""

import json
import sys
import time
from typing import Any

import mujoco  # type: ignore[import-untyped, unused-ignore]
import numpy as np
from numpy.typing import NDArray

Message = dict[str, Any]
Array = NDArray[np.float64]
COMMAND = (0.5, 0.0, 0.0)


class Policy:
    """A trained gait. It reads its sensors from `qpos` and `qvel`, whichever engine gave them."""

    def __init__(self, file: str, gait: Message, keyframe: str) -> None:
        self.model = mujoco.MjModel.from_xml_path(file)
        self.data = mujoco.MjData(self.model)
        self.weights = dict(np.load(gait["weights"]))
        self.is_biped: bool = gait["is_biped"]
        self.rest = self.model.key(keyframe).qpos[7:]
        self.action = np.zeros(self.model.nu)

    def controls(self, seconds: float, qpos: Array, qvel: Array) -> Array:
        if seconds == 0:
            self.action[:] = 0
        x = (self.observe(seconds, qpos, qvel) - self.weights["mean"]) * self.weights["scale"]
        for layer in range(4):
            x = x @ self.weights[f"w{layer}"] + self.weights[f"b{layer}"]
            if layer < 3:
                x = x * 0.5 * (1 + np.tanh(0.5 * x))
        self.action = np.tanh(x[: self.model.nu])
        return np.asarray(self.rest + 0.5 * self.action)

    def observe(self, seconds: float, qpos: Array, qvel: Array) -> Array:
        data = self.data
        data.qpos, data.qvel = qpos, qvel
        mujoco.mj_forward(self.model, data)
        suffix, imu = ("_pelvis", "imu_in_pelvis") if self.is_biped else ("", "imu")
        base = [data.sensor(name + suffix).data for name in ("local_linvel", "gyro")]
        base.append(-data.site(imu).xmat[6:])
        joints = [data.qpos[7:] - self.rest, data.qvel[6:], self.action]
        if not self.is_biped:
            return np.concatenate([*base, *joints, COMMAND])
        phase = 2 * np.pi * 1.5 * seconds + np.array([0, np.pi])
        return np.concatenate([*base, COMMAND, *joints, np.cos(phase), np.sin(phase)])


class Worker:
    """MuJoCo with the file's settings, but with sensors off and Euler in place of RK4."""

    def __init__(self, setup: Message) -> None:
        self.model = mujoco.MjModel.from_xml_path(setup["file"])
        options = self.model.opt
        options.disableflags |= mujoco.mjtDisableBit.mjDSBL_SENSOR
        if options.integrator == mujoco.mjtIntegrator.mjINT_RK4:
            options.integrator = mujoco.mjtIntegrator.mjINT_EULER
        self.data = mujoco.MjData(self.model)
        self.hold: int = setup["hold"]
        self.key = self.model.key(setup["keyframe"]).id if setup["gait"] else 0
        if setup["gait"]:
            self.policy = Policy(setup["file"], setup["gait"], setup["keyframe"])

    def restart(self) -> None:
        # Without such a keyframe this is a plain reset.
        mujoco.mj_resetDataKeyframe(self.model, self.data, self.key)

    def run(self, controls: list[list[float]]) -> Message:
        """The processor time of each period of constant controls."""
        self.restart()
        model, data, hold, seconds = self.model, self.data, self.hold, []
        for row in controls:
            data.ctrl = row
            start = time.thread_time()
            mujoco.mj_step(model, data, hold)
            seconds.append(time.thread_time() - start)
        # After a blow-up MuJoCo resets the state and carries on.
        kinds = mujoco.mjtWarning
        blow_ups = (kinds.mjWARN_BADQPOS, kinds.mjWARN_BADQVEL, kinds.mjWARN_BADQACC)
        return {"seconds": seconds, "blew_up": any(data.warning[kind].number for kind in blow_ups)}

    def walk(self, periods: int) -> Message:
        """The controls that the policy gives, and how far they take the robot."""
        self.restart()
        data, controls = self.data, []
        start = data.qpos[:2].copy()
        for _ in range(periods):
            data.ctrl = self.policy.controls(data.time, data.qpos, data.qvel)
            controls.append(data.ctrl.tolist())
            mujoco.mj_step(self.model, data, self.hold)
        return {"controls": controls, "distance": float(np.linalg.norm(data.qpos[:2] - start))}

    def answer(self, request: Message) -> Message:
        if request["call"] == "run":
            return self.run(request["controls"])
        if request["call"] == "walk":
            return self.walk(request["periods"])
        state = request["time"], request["qpos"], request["qvel"]
        return {"controls": self.policy.controls(*state).tolist()}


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
        except (ValueError, OSError, mujoco.FatalError) as error:
            reply = {"error": "MuJoCo: " + " ".join(str(error).split())[:200]}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
