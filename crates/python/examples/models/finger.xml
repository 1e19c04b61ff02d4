<mujoco model="finger">
  <option timestep="0.01"/>
  <default>
    <joint axis="0 0 1" damping="0.2" armature="0.005"/>
    <geom friction="0.5"/>
  </default>
  <worldbody>
    <geom type="plane" size="1 1 1"/>
    <body name="proximal" pos="0 0 0.03">
      <joint name="knuckle"/>
      <geom type="capsule" fromto="0 0 0 0.11 -0.19 0" size="0.01" contype="0" conaffinity="0"/>
      <body name="distal" pos="0.11 -0.19 0">
        <joint name="middle"/>
        <geom type="capsule" fromto="0 0 0 0.11 0.19 0" size="0.01" contype="0" conaffinity="0"/>
        <geom name="tip" pos="0.11 0.19 0" size="0.015"/>
      </body>
    </body>
    <body name="box" pos="0.3 0 0.03">
      <freejoint/>
      <geom type="box" size="0.05 0.05 0.03" mass="0.3"/>
    </body>
  </worldbody>
  <actuator>
    <motor joint="knuckle" ctrlrange="-2 2"/>
    <motor joint="middle" ctrlrange="-2 2"/>
  </actuator>
</mujoco>
