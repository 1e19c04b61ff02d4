"""Design a four-bar by gradient, so that its rocker's angle is half the sine of its crank's.

Each link is a slide, so its length is a coordinate. By virtual work, the force that holds that
slide against a unit torque on the rocker is minus the derivative of its angle by the length.
"""

import numpy as np

import linkwork

BAR = '<geom type="capsule" fromto="0 0 0 {}" size=".01" contype="0" conaffinity="0"/>'
MASS = '<inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>'
sim = linkwork.Simulation(
    linkwork.Model.from_mjcf(f"""
<mujoco>
  <option gravity="0 0 0"/>
  <worldbody>
    <body><joint name="input"/>{BAR.format("0 .5 0")}
      <body pos="0 .5 0"><joint name="crank" type="slide" axis="0 1 0" ref=".5"/>{MASS}
        <body><joint/>{BAR.format("1 0 0")}
          <body name="pin" pos="1 0 0">
            <joint name="coupler" type="slide" axis="1 0 0" ref="1"/>{MASS}
    </body></body></body></body>
    <body pos="1 -.2 0"><joint name="output"/>{BAR.format("0 .7 0")}
      <body name="tip" pos="0 .7 0"><joint name="rocker" type="slide" axis="0 1 0" ref=".7"/>{MASS}
    </body></body>
  </worldbody>
  <equality><connect body1="pin" body2="tip" anchor="0 0 0"/></equality>
</mujoco>""")
)
sim.set_effort("output", 1.0)
LINKS = ["crank", "coupler", "rocker"]
ANGLES = np.linspace(-0.5, 0.5, 11)
WANTED = 0.5 * np.sin(ANGLES)


def rocker_angles(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rocker's angle at each of the crank's, and its derivatives by the three lengths."""
    still = np.zeros_like(ANGLES)
    motion = {name: (still + x, still, still) for name, x in zip(LINKS, lengths, strict=True)}
    motion["input"] = (ANGLES, still, still)
    held = sim.actuator_forces(still, coordinates=motion, driven=list(motion))
    return held.qpos[:, sim.model.joint_address("output").qpos][:, 0], -held.forces[:, :3]


if __name__ == "__main__":
    lengths = np.array([0.5, 1.0, 0.7])
    for _ in range(15):  # Gauss-Newton, with steps of at most 5 cm
        angles, gradient = rocker_angles(lengths)
        step = np.linalg.lstsq(gradient, WANTED - angles)[0]
        lengths += step * min(1.0, 0.05 / np.abs(step).max())
    error = np.abs(rocker_angles(lengths)[0] - WANTED).max()
    print("crank {:.4f} m, coupler {:.4f} m, rocker {:.4f} m".format(*lengths))
    print(f"greatest error {np.degrees(error):.3f} degrees")
