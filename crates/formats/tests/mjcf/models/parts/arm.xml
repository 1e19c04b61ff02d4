<mujoco>
  <worldbody>
    <site name="anchor" pos="-0.1 0.02 1.2" euler="10 20 30"/>
    <body name="upper" pos="0 0 1">
      <joint name="shoulder" axis="0 1 0" range="-60 80" springref="15"/>
      <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.03"/>
      <geom name="knob" size="0.08" pos="0 0 0.1" mass="0" contype="0" conaffinity="0"/>
      <site name="upper" pos="0.15 0.01 0.05"/>
      <site name="over" pos="0 0 0.3"/>
      <site name="under" pos="0.3 0 -0.2"/>
      <site name="ring" pos="0.3 0 0.2"/>
      <geom name="ring" size="0.02" pos="0.3 0 0.2" mass="0" contype="0" conaffinity="0"/>
      <geom name="drum" type="cylinder" size="0.07 0.05" pos="0.3 0 0" zaxis="0 1 0" mass="0.1"/>
      <body name="lower" pos="0.3 0 0">
        <joint name="elbow" axis="0 1 0" range="-30 100" ref="10"/>
        <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.03"/>
        <site name="lower" pos="0.15 -0.04 0.03"/>
        <body name="hand" pos="0.3 0 0" euler="0 30 20">
          <joint name="wrist" type="ball"/>
          <geom type="box" size="0.05 0.08 0.1" pos="0.05 0 0"/>
          <site name="hand" pos="0.1 0 0" euler="0 0 40"/>
        </body>
      </body>
    </body>
    <body name="drone" pos="1 1 1" euler="20 0 10">
      <freejoint name="drone"/>
      <geom type="box" size="0.1 0.15 0.03" pos="0.01 0 0"/>
      <site name="rotor" pos="0.1 0.1 0" euler="5 0 0"/>
    </body>
  </worldbody>
</mujoco>
