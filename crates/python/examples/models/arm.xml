<mujoco model="arm">
  <!-- Six hinges and a two-fingered gripper, beside a cube. It has no actuators of its own. -->
  <compiler angle="radian"/>
  <option timestep="0.002"/>
  <default>
    <joint axis="0 1 0" range="-2.8 2.8" armature="0.02"/>
    <geom type="capsule" size="0.03" contype="0" conaffinity="0"/>
    <default class="finger">
      <joint type="slide" range="0 0.04" armature="0.1"/>
      <geom type="box" size="0.012 0.005 0.035" contype="1" rgba="0.2 0.2 0.2 1"/>
    </default>
  </default>
  <worldbody>
    <geom type="plane" size="1 1 1" conaffinity="1"/>
    <body name="turret">
      <joint name="waist" axis="0 0 1"/>
      <geom fromto="0 0 0.04 0 0 0.2" size="0.04"/>
      <body name="upper_arm" pos="0 0 0.2">
        <joint name="shoulder"/>
        <geom fromto="0 0 0 0 0 0.35"/>
        <body name="forearm" pos="0 0 0.35">
          <joint name="elbow"/>
          <geom fromto="0 0 0 0 0 0.3" size="0.025"/>
          <body name="wrist" pos="0 0 0.3">
            <joint name="roll" axis="0 0 1"/>
            <geom type="sphere"/>
            <body name="hand">
              <joint name="pitch"/>
              <joint name="twist" axis="0 0 1"/>
              <geom type="box" pos="0 0 0.05" size="0.015 0.05 0.015"/>
              <site name="grip" pos="0 0 0.115"/>
              <body name="left_finger" pos="0 0.005 0.1" childclass="finger">
                <joint name="left" axis="0 1 0"/>
                <geom/>
              </body>
              <body name="right_finger" pos="0 -0.005 0.1" childclass="finger">
                <joint name="right" axis="0 -1 0"/>
                <geom/>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
    <body name="cube" pos="0.4 0.1 0.025">
      <freejoint/>
      <geom type="box" size="0.025 0.025 0.025" contype="1" conaffinity="1" rgba="0.8 0.3 0.2 1"/>
    </body>
  </worldbody>
  <keyframe>
    <key name="ready" qpos="0 0.3 1.5 0 1.3 0 0.04 0.04 0.4 0.1 0.025 1 0 0 0"/>
  </keyframe>
</mujoco>
