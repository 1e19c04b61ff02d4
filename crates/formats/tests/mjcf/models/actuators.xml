<!-- Every shortcut and transmission, and how shortcuts inherit from each other. -->
<mujoco model="actuators">
  <include file="parts/arm.xml"/>
  <option actuatorgroupdisable="2"/>
  <default>
    <default class="servo">
      <position kp="4" dampratio="0.9" inheritrange="0.5"/>
      <default class="speed"><velocity kv="0.7"/></default>
    </default>
    <default class="raw"><general gainprm="3" biastype="affine" biasprm="0.2 -1 -0.5" forcerange="-1 2"/></default>
  </default>
  <actuator>
    <motor joint="shoulder" gear="-3" ctrlrange="-1 1" armature="0.01" damping="0.1"/>
    <position joint="elbow" class="speed"/>
    <velocity joint="elbow" class="speed" gear="2"/>
    <position joint="elbow" class="raw" timeconst="0.1"/>
    <general joint="elbow" class="raw" dyntype="filter" dynprm="0.2" gaintype="affine" gainprm="1 2 -1"/>
    <intvelocity joint="elbow" kp="3" kv="0.2" actrange="-1 1"/>
    <damper joint="elbow" kv="2" ctrlrange="0 1"/>
    <cylinder joint="elbow" diameter="2" bias="0.1 -0.3 0.2"/>
    <pid joint="elbow" kp="2" kv="0.5"/>
    <muscle joint="elbow" lengthrange="-0.5 0.6" force="5" range="0.6 1.5"/>
    <motor joint="elbow" gear="100" group="2"/>
    <position joint="wrist" gear="1 0.5 0" kp="0.8" kv="0.1"/>
    <motor jointinparent="wrist" gear="0 1 1"/>
    <motor joint="drone" gear="1 2 3 0.3 0.2 0.1"/>
    <motor jointinparent="drone" gear="3 0 1 0 0.2 0.4"/>
    <motor site="rotor" gear="0 0 20 0 0 0.5"/>
    <position site="hand" refsite="anchor" gear="0 1 0 0 0 0" kp="5" dampratio="1"/>
    <position cranksite="lower" slidersite="anchor" cranklength="1.5" kp="4" gear="2"/>
  </actuator>
</mujoco>
