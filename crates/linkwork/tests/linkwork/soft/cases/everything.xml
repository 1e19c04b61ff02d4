<mujoco model="everything soft">
  <worldbody>
    <geom name="belt" type="box" size="1 1 .1" pos="0 0 -.1" surfacevel=".2 0 0 0 0 .1" solref=".01 1"/>
    <body name="puck" pos="0 0 .05"><freejoint/><geom name="puck" size=".05" adhesion=".5" margin=".001" gap=".001"/></body>
    <body name="sled" pos=".5 0 .05"><freejoint/><geom name="sled" type="box" size=".05 .05 .05"/></body>
    <body name="target" mocap="true" pos="2 0 1"/>
    <body name="hand" pos="2 0 1"><freejoint/><geom size=".05"/><site name="nozzle"/>
      <body pos="0 0 -.1"><joint name="swing" axis="0 1 0"/><geom size=".03" pos=".1 0 0"/></body>
    </body>
    <body name="slider" pos="3 0 1"><joint name="lift" type="slide" range="-.02 .02"/><geom size=".05"/></body>
    <body name="engine" pos="4 0 1"><freejoint/><geom size=".05"/></body>
  </worldbody>
  <contact><pair geom1="sled" geom2="belt" friction=".1 .7"/></contact>
  <equality>
    <joint name="spare" joint1="swing" active="false"/>
    <weld name="lead" body1="target" body2="hand"/>
    <weld name="mount" body1="engine"/>
  </equality>
  <actuator>
    <adhesion body="puck" gain="3" ctrlrange="0 1"/>
    <motor site="nozzle" gear="0 0 1 0 0 0"/>
  </actuator>
</mujoco>
