<mujoco model="crawler">
  <!-- A trunk on four legs, each with a hip that swings and a knee that lifts. -->
  <option timestep="0.01"/>
  <default>
    <joint range="-40 40" armature="0.02" damping="0.5"/>
    <geom type="capsule" size="0.025" conaffinity="0"/>
    <motor gear="4" ctrlrange="-1 1"/>
  </default>
  <worldbody>
    <geom type="plane" size="20 20 1" conaffinity="1"/>
    <body name="trunk" pos="0 0 0.23">
      <freejoint/>
      <geom type="sphere" size="0.09"/>
      <replicate count="4" euler="0 0 90">
        <body name="thigh" pos="0.06 0.06 0" euler="0 0 45">
          <joint name="hip" axis="0 0 1"/>
          <geom fromto="0 0 0 0.12 0 0"/>
          <body name="shin" pos="0.12 0 0">
            <joint name="knee" axis="0 1 0"/>
            <geom fromto="0 0 0 0.05 0 -0.18"/>
          </body>
        </body>
      </replicate>
    </body>
  </worldbody>
  <actuator>
    <motor name="hip" joint="hip"/>
    <motor name="knee" joint="knee"/>
  </actuator>
</mujoco>
