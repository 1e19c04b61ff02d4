<!-- Every orientation, class inheritance, frames, includes, shapes and ways of giving inertia. -->
<mujoco model="frames">
  <compiler eulerseq="zXy" inertiagrouprange="0 3" boundinertia="1e-7"/>
  <include file="parts/classes.xml"/>
  <asset>
    <mesh name="dented" scale="0.1 -0.2 0.15" refpos="0.1 0 0" refquat="3 1 0 1"
      vertex="0 0 0  2 0 0  0 2 0  0 0 2  0.3 0.3 0.3" face="0 2 1  0 1 3  0 3 2  1 2 4  2 3 4  3 1 4"/>
    <mesh name="exact" inertia="exact" scale="0.1 0.2 0.15"
      vertex="0 0 0  2 0 0  0 2 0  0 0 2  0.3 0.3 0.3" face="0 2 1  0 1 3  0 3 2  1 2 4  2 3 4  3 1 4"/>
    <mesh name="convex" inertia="convex" scale="0.1 0.2 0.15"
      vertex="0 0 0  2 0 0  0 2 0  0 0 2  0.3 0.3 0.3" face="0 2 1  0 1 3  0 3 2  1 2 4  2 3 4  3 1 4"/>
    <mesh name="shell" inertia="shell" vertex="0 0 0  0.3 0 0  0 0.2 0  0 0 0.1  0.2 0.2 0.2"/>
    <mesh name="ball" builtin="sphere" params="1" scale="0.1 0.2 0.1"/>
    <mesh name="cone" builtin="cone" params="5 0.3" scale="0.1 0.2 0.1"/>
    <mesh name="egg" builtin="supersphere" params="7 0.6 1.4" scale="0.1 0.2 0.1"/>
    <mesh name="tyre" builtin="supertorus" params="9 0.3 0.7 1.2" scale="0.1 0.2 0.1"/>
  </asset>
  <worldbody>
    <geom type="plane" size="1 1 1" pos="0 0 0.7"/>
    <body name="base" pos="0 0 1" euler="10 20 30" childclass="limb">
      <geom type="box" size="0.1 0.2 0.05"/>
      <frame pos="0.1 0 0.1" axisangle="1 2 3 40" childclass="stiff">
        <body name="arm" pos="0.1 0.1 0" xyaxes="1 1 0 0 1 1">
          <geom fromto="0 0 0 0.2 0.1 0.1"/>
          <geom type="box" fromto="0 0 0 -0.1 0.2 0.1" size="0.03"/>
          <geom type="sphere" group="4" size="0.01"/>
          <body name="hand" pos="0.2 0.1 0.1" zaxis="0 0 -1" gravcomp="0.5">
            <frame euler="0 40 0" pos="0 0.02 0">
              <joint name="wrist" axis="1 1 0" pos="0.01 0 0" ref="20" springref="-10" range="-90 90"/>
              <inertial mass="0.4" pos="0.01 0.02 0" fullinertia="3e-3 4e-3 5e-3 1e-3 -5e-4 2e-4"/>
            </frame>
            <joint name="reach" type="slide" ref="0.1" range="-1 1" margin="0.1" frictionloss="2"/>
            <geom type="ellipsoid" size="0.05 0.08 0.1" condim="6" friction="2 0.1" priority="1"/>
            <body name="tool" pos="0 0.1 0" quat="1 2 3 4" gravcomp="2">
              <inertial mass="0.2" pos="0 0 0.03" euler="5 50 0" diaginertia="1e-4 2e-4 2.5e-4"/>
              <geom class="main" size="0.15" condim="4"/>
            </body>
          </body>
          <joint name="shoulder" type="ball" pos="0 0.01 0" range="0 60"/>
        </body>
      </frame>
    </body>
    <body name="shells" pos="1 0 1" zaxis="1 2 -1">
      <joint type="free" damping="0.3" armature="0.2" stiffness="5"/>
      <geom shellinertia="true" density="5" size="0.1"/>
      <geom shellinertia="true" density="5" type="capsule" size="0.05 0.1" pos="0.1 0 0"/>
      <geom shellinertia="true" density="5" type="cylinder" size="0.05 0.1" pos="0 0.1 0"/>
      <geom shellinertia="true" mass="1" type="box" size="0.05 0.1 0.2" euler="20 0 0"/>
    </body>
    <body name="meshes" pos="2 0 1">
      <freejoint/>
      <geom type="mesh" mesh="dented"/>
      <body pos="0 0 0.3"><joint springdamper="0.1 0.7"/><geom type="mesh" mesh="exact" mass="2"/></body>
      <body pos="0 0 0.6"><joint type="ball" springdamper="0.2 1"/><geom type="mesh" mesh="convex"/></body>
      <body pos="0 0 0.9" gravcomp="1">
        <joint type="slide"/><joint type="ball"/>
        <geom type="mesh" mesh="shell" density="9"/>
      </body>
      <body pos="1 0 0"><joint/><geom type="mesh" mesh="ball"/></body>
      <body pos="2 0 0"><joint/><geom type="mesh" mesh="cone"/></body>
      <body pos="3 0 0"><joint/><geom type="mesh" mesh="egg"/></body>
      <body pos="4 0 0"><joint/><geom type="mesh" mesh="tyre"/></body>
      <body pos="0 1 0"><joint/><geom type="capsule" mesh="convex" fitscale="1.2"/></body>
      <body pos="0 2 0"><joint/><geom type="box" mesh="convex" euler="0 30 0"/></body>
    </body>
  </worldbody>
  <contact>
    <exclude body1="base" body2="tool"/>
  </contact>
</mujoco>
