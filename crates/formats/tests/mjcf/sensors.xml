<mujoco model="sensors">
  <option magnetic="0.1 -0.4 0.3"/>
  <asset>
    <mesh name="wedge" vertex="0 0 0  0.25 0 0  0 0.125 0  0 0 0.0625  0.25 0 0.125"/>
  </asset>
  <default>
    <geom contype="0" conaffinity="0"/>
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="1 0 1"/>
    <geom name="ghost" size="0.3" pos="0 0 1" rgba="1 1 1 0"/>
    <geom name="hidden" type="ellipsoid" size="0.1 0.2 0.3" pos="1 0 1" group="4"/>
    <body name="stand" pos="0 1 1" euler="10 20 30">
      <geom name="post" type="cylinder" size="0.1 0.2"/>
      <site name="foot" pos="0.03 0 0"/>
      <body name="yoke" pos="0 0 0.3">
        <joint name="yaw" axis="0 0 1" armature="0.01"/>
        <geom name="yoke" type="box" size="0.1 0.05 0.02" pos="0.1 0 0"/>
        <site name="anchor" pos="0.1 0 0.2"/>
        <body name="arm" pos="0.2 0 0">
          <joint name="reach" type="slide" axis="1 0 0"/>
          <joint name="pitch" axis="0 1 0" damping="0.1"/>
          <geom name="arm" type="capsule" size="0.03" fromto="0 0 0 0.3 0 0"/>
          <geom name="wedge" type="mesh" mesh="wedge" pos="0 0.1 0" euler="30 0 10"/>
          <camera name="eye" pos="0.1 0 0.1" euler="0 40 0" resolution="3 2"/>
          <body name="cell" pos="0.3 0 0" euler="0 25 0">
            <inertial pos="0.01 0.02 0" mass="0.3" fullinertia="0.002 0.003 0.0025 0.0003 -0.0002 0.0004"/>
            <site name="cell" pos="0 0.02 0" euler="15 0 40"/>
            <body name="hand" pos="0.1 0 0" euler="20 0 0">
              <joint name="wrist" type="ball" pos="-0.02 0 0"/>
              <geom name="hand" type="ellipsoid" size="0.06 0.04 0.02" pos="0.05 0 0"/>
              <site name="tip" type="box" size="0.01 0.02 0.03" pos="0.1 0 0" zaxis="1 0 -1"/>
            </body>
          </body>
        </body>
      </body>
    </body>
    <body name="drone" pos="-1 0 1">
      <freejoint/>
      <geom name="hull" type="box" size="0.1 0.07 0.02"/>
      <site name="imu" pos="0.03 0.01 0" euler="180 0 0"/>
    </body>
  </worldbody>
  <tendon>
    <fixed name="sum"><joint joint="yaw" coef="0.5"/><joint joint="pitch" coef="-2"/></fixed>
    <spatial name="cable"><site site="anchor"/><site site="tip"/></spatial>
  </tendon>
  <actuator>
    <motor name="turn" joint="yaw" gear="3"/>
    <position name="both" tendon="sum" kp="2" gear="1.5"/>
    <motor name="pull" tendon="cable" gear="-4"/>
  </actuator>
  <sensor>
    <gyro name="gyro" site="imu" cutoff="0.2"/>
    <user name="own" dim="5"/>
    <framequat objtype="camera" objname="eye"/>
    <fromto geom1="hand" geom2="post" cutoff="1"/>
    <rangefinder camera="eye" data="dist normal"/>
    <rangefinder name="beam" site="tip" data="dist dir origin point normal depth"/>
    <e_kinetic/>
    <contact body1="hand" num="2" data="found force dist"/>
    <clock name="clock"/>
  </sensor>
</mujoco>
