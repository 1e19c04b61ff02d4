<mujoco model="sensed">
  <option timestep="0.002"/>
  <asset>
    <hfield name="ground" size="1 1 0.1 0.2" nrow="2" ncol="2" elevation="0 0 0 0"/>
  </asset>
  <worldbody>
    <geom name="ground" type="hfield" hfield="ground"/>
    <body name="crate" pos="0.3 0.2 0.1">
      <freejoint/>
      <geom name="crate" type="box" size="0.1 0.1 0.1" mass="2"/>
      <site name="skin" type="box" size="0.2 0.2 0.2"/>
    </body>
    <body name="drop" pos="3 0 1">
      <joint name="fall" type="slide" axis="0 0 1"/>
      <geom size="0.1" mass="1"/>
    </body>
    <body name="wheel" pos="-3 0 1">
      <freejoint/>
      <geom size="0.1" mass="1"/>
    </body>
  </worldbody>
  <actuator>
    <motor name="lift" joint="fall"/>
  </actuator>
  <sensor>
    <clock name="clock"/>
    <touch name="touch" site="skin"/>
    <accelerometer name="accelerometer" site="skin" cutoff="5"/>
    <jointvel name="speed" joint="fall"/>
    <actuatorfrc name="push" actuator="lift"/>
    <framepos name="offset" objtype="geom" objname="crate" reftype="body" refname="drop"/>
    <contact name="contact" geom1="ground" body2="crate" data="found normal" reduce="maxforce"/>
  </sensor>
</mujoco>
