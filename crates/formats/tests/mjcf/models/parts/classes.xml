<mujoco>
  <default>
    <geom friction="0.7" euler="0 90 0"/>
    <default class="limb">
      <geom type="capsule" size="0.04 0.1" density="800"/>
      <joint damping="0.2" armature="0.01"/>
      <default class="stiff">
        <geom size="0.03"/>
        <joint stiffness="3"/>
      </default>
    </default>
  </default>
</mujoco>
