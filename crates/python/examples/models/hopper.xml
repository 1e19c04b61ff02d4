<mujoco model="hopper">
  <option timestep="0.01"/>
  <worldbody>
    <geom type="plane" size="3 1 1"/>
    <body name="trunk" pos="0 0 0.55">
      <joint name="forward" type="slide" axis="1 0 0"/>
      <joint name="up" type="slide" axis="0 0 1"/>
      <joint name="pitch" axis="0 1 0"/>
      <geom type="capsule" fromto="-0.3 0 0 0.3 0 0" size="0.06" mass="4"/>
      <body name="thigh">
        <joint name="hip" axis="0 1 0" range="-60 60" damping="0.3"/>
        <geom type="capsule" fromto="0 0 0 0 0 -0.25" size="0.03" mass="0.5" contype="0" conaffinity="0"/>
        <body name="foot" pos="0 0 -0.5">
          <joint name="leg" type="slide" axis="0 0 1" range="-0.05 0.25" stiffness="800" springref="-0.055" damping="5"/>
          <geom size="0.05" mass="0.3"/>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="hip" gear="10" ctrlrange="-2 2"/>
    <motor joint="leg" gear="80" ctrlrange="-2 2"/>
  </actuator>
</mujoco>
