<!-- Replicas and attachments, with the tendons and actuators that they bring. -->
<mujoco model="copies">
  <asset><model file="parts/finger.xml"/></asset>
  <worldbody>
    <site name="hook" pos="0 0 2"/>
    <body name="palm" pos="0 0 1">
      <joint name="turn"/>
      <geom size="0.05"/>
      <replicate count="3" euler="0 10 120" offset="0.02 0 0.05" sep="-">
        <frame pos="0.08 0 0"><attach model="finger" body="root" prefix="f/"/></frame>
      </replicate>
      <frame pos="0 0 0.4"><attach model="finger" body="tip" prefix="nail/"/></frame>
    </body>
    <frame pos="0 1 1"><attach model="finger" prefix="whole/"/></frame>
    <replicate count="2" offset="0 0.5 0">
      <replicate count="10" offset="0.3 0 0" sep="_">
        <body name="bead" pos="1 0 1">
          <joint name="drop" type="slide"/>
          <geom size="0.05"/>
          <site name="bead"/>
        </body>
      </replicate>
    </replicate>
  </worldbody>
  <tendon>
    <spatial name="string" stiffness="30" springlength="1"><site site="hook"/><site site="bead"/></spatial>
  </tendon>
  <actuator>
    <motor name="lift" joint="drop" gear="9"/>
    <motor name="turn" joint="turn"/>
    <motor name="extra" joint="whole/near" gear="0.1"/>
  </actuator>
</mujoco>
