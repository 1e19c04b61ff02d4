<!-- Every equality, between bodies, sites, a mocap body, joints and tendons. -->
<mujoco model="equalities">
  <include file="parts/arm.xml"/>
  <default><geom size="0.05 0.07 0.09" type="box"/></default>
  <worldbody>
    <body name="target" mocap="true" pos="2 0 1" euler="0 20 0"/>
    <body name="held" pos="2 0.1 1"><freejoint/><geom/>
      <body name="flap" pos="0 0 0.2"><joint name="flap" ref="20" actuatorfrcrange="-0.1 0.05"/><geom/></body>
      <body name="lever" pos="0 0 -0.2"><joint name="lever" type="slide" ref="0.3"/><geom/></body>
    </body>
    <body name="load" pos="1.1 1.3 1" euler="0 0 30"><freejoint/><geom/></body>
    <body name="twin" pos="1 1 1.3"><freejoint/><geom/><site name="twin" pos="0.1 0.1 -0.3"/></body>
    <body name="pin" pos="3 0 1"><freejoint/><geom/></body>
  </worldbody>
  <tendon>
    <fixed name="bend" armature="2"><joint joint="elbow" coef="0.1"/></fixed>
    <spatial name="rope"><site site="anchor"/><site site="upper"/></spatial>
  </tendon>
  <equality>
    <weld body1="target" body2="held" anchor="0.1 0 0"/>
    <weld body1="drone" body2="load" anchor="0 0.1 0" relpose="0.1 0.4 0 1 0 0.1 0.3"/>
    <connect site1="rotor" site2="twin"/>
    <connect body1="pin" anchor="0.1 0 0.2"/>
    <connect body1="hand" body2="drone" anchor="0 0 0" active="false"/>
    <joint joint1="flap" joint2="lever" polycoef="0.1 2 3 -1 4"/>
    <tendon tendon1="rope" tendon2="bend" polycoef="0.005 0.5 1"/>
  </equality>
  <actuator><motor joint="flap" gear="-0.5"/></actuator>
</mujoco>
