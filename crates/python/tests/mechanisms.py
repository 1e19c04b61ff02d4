"""Seeded random mechanisms, with loops and with every kind of element that MJCF has."""

import numpy as np

from linkwork import Model

SHAPES = [
    'type="sphere" size=".06"',
    'type="capsule" size=".04 .06"',
    'type="box" size=".07 .05 .04"',
]
PARAMETERS = [
    *("gravity", "body/b1/mass", "body/b2/inertia", "body/b3/center", "body/b2/position"),
    *("geom/floor/friction", "geom/g3/size", "joint/j1/damping", "joint/j1/stiffness"),
    *("joint/j2/friction", "joint/j2/armature", "joint/j1/range"),
    *("actuator/servo/gain", "actuator/servo/bias", "actuator/motor/gear"),
]


def numbers(values):
    return " ".join(f"{value:.6f}" for value in values)


def mechanism(seed, loops=True):
    """A tree of seven links that falls on the floor, with a loose body above it.

    Without `loops` all its coordinates are linear in qpos, so its slopes have a closed form.
    """
    rng = np.random.default_rng(seed)
    parents = [None, 0, 1, 2, *(rng.integers(k - 2, k) for k in range(4, 7))]

    def joint(k):
        if k == 0:
            return rng.choice(["<freejoint/>", '<joint type="slide"/><joint type="ball"/>'])
        if k > 3 and rng.random() < 0.5:
            return f'<joint name="j{k}" type="ball" damping=".01" stiffness="{seed % 2}"/>'
        return (
            f'<joint name="j{k}" type="{"slide" if k == 3 else "hinge"}" range="-.1 .15"'
            f' limited="{str(k < 4).lower()}" axis="{numbers(rng.normal(size=3))}" damping=".02"'
            f' armature=".002" frictionloss="{0.05 * (k % 2 == 0)}" stiffness="{seed % 2}"/>'
        )

    def body(k):
        position = rng.uniform(-0.12, 0.12, 3) * (1, 1, 0.3) if k else (0, 0, 0.2)
        return (
            f'<body name="b{k}" pos="{numbers(position)}" gravcomp="{0.5 * (k == 2)}"'
            f' euler="{numbers(rng.normal(size=3) / 5)}">'
            f'{joint(k)}<site name="s{k}" pos=".02 .01 .03"/>'
            f'<geom name="g{k}" {rng.choice(SHAPES)} pos="{numbers(rng.normal(size=3) / 50)}"/>'
            + "".join(body(child) for child in range(7) if parents[child] == k)
            + "</body>"
        )

    if loops:
        kind, cord = "spatial", '<site site="s1"/><site site="s5"/>'
        equalities = """<connect body1="b6" body2="b0" anchor=".05 .03 -.02"/>
            <joint joint1="j3" joint2="j2" polycoef="0 .5 .3 0 0"/>"""
    else:
        kind, cord = "fixed", '<joint joint="j2" coef=".1"/>'
        equalities = '<joint joint1="j3" joint2="j2" polycoef="0 .5 0 0 0"/>' * (seed % 3 == 0)
    return Model.from_mjcf(f"""<mujoco>
      <compiler angle="radian"/><option timestep=".002"/>
      <default><geom contype="1" conaffinity="2" friction=".3"/></default>
      <worldbody>
        <geom name="floor" type="plane" size="1 1 1" contype="2" friction=".6"/>{body(0)}
        <body name="loose" pos=".03 0 .4" euler=".3 .2 .1"><freejoint/>
          <geom {SHAPES[seed % 3]} conaffinity="3"/></body>
      </worldbody>
      <tendon>
        <fixed name="sum" damping=".01">
          <joint joint="j1" coef="1"/><joint joint="j3" coef="-2"/></fixed>
        <{kind} name="cord" stiffness="{20 * (seed % 2)}" damping=".3">{cord}</{kind}>
      </tendon>
      <equality>{equalities}</equality>
      <actuator>
        <position name="servo" joint="j1" kp="8" kv=".1" forcerange="-1.5 1.5"/>
        <motor name="motor" tendon="sum" gear=".3"/>
        <general tendon="cord" dyntype="filter" dynprm=".02" gainprm="3"/>
      </actuator>
      <sensor>
        <jointpos joint="j1"/><tendonvel tendon="cord"/><actuatorfrc actuator="servo"/>
        <gyro site="s4"/><accelerometer site="s5"/><framepos objtype="site" objname="s6"/>
      </sensor>
    </mujoco>""")
