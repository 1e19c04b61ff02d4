<!-- Both fluid models, in a wind. -->
<mujoco model="fluid">
  <option density="900" viscosity="0.5" wind="0.5 -1 0.3" gravity="0 0 -1"/>
  <include file="parts/arm.xml"/>
  <default><default class="wing"><geom fluidshape="ellipsoid"/></default></default>
  <worldbody>
    <body name="seed" pos="2 0 1" childclass="wing">
      <freejoint/>
      <geom type="ellipsoid" size="0.2 0.05 0.01" euler="20 10 0" pos="0.1 0 0"/>
      <geom type="capsule" size="0.02 0.1" fluidcoef="0.4 0.1 1 2 0.5"/>
      <body pos="0 0.3 0"><joint/><geom type="box" size="0.1 0.2 0.02"/></body>
      <body pos="0 -0.3 0"><geom type="cylinder" size="0.1 0.02" fluidshape="none" euler="10 20 30"/></body>
    </body>
  </worldbody>
</mujoco>
