<mujoco model="finger">
  <compiler angle="radian"/>
  <default>
    <default class="finger">
      <geom type="capsule" size="0.02" fromto="0 0 0 0.1 0 0"/>
      <joint axis="0 1 0" range="-1 1"/>
    </default>
  </default>
  <worldbody>
    <body name="root" euler="0 0.2 0" childclass="finger">
      <joint name="near"/>
      <geom/>
      <body name="tip" pos="0.1 0 0">
        <joint name="far"/>
        <geom/>
      </body>
    </body>
  </worldbody>
  <tendon>
    <fixed name="curl"><joint joint="near" coef="1"/><joint joint="far" coef="0.5"/></fixed>
  </tendon>
  <actuator>
    <position name="curl" tendon="curl" kp="0.2"/>
    <motor name="far" joint="far" gear="0.05"/>
  </actuator>
</mujoco>
