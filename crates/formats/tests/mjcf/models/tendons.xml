<!-- Fixed and spatial tendons, with pulleys, wrapping and every passive force. -->
<mujoco model="tendons">
  <include file="parts/arm.xml"/>
  <default><tendon stiffness="40" damping="2"/></default>
  <tendon>
    <fixed stiffness="3"><joint joint="shoulder" coef="1"/><joint joint="elbow" coef="-2"/></fixed>
    <fixed stiffness="5" springlength="-0.1 0.2"><joint joint="elbow" coef="1"/></fixed>
    <spatial><site site="anchor"/><geom geom="knob" sidesite="over"/><site site="upper"/><site site="lower"/></spatial>
    <spatial springlength="0.1"><site site="upper"/><geom geom="drum"/><site site="lower"/></spatial>
    <spatial springlength="0.1"><site site="upper"/><geom geom="drum" sidesite="under"/><site site="lower"/></spatial>
    <spatial springlength="0.1"><site site="upper"/><geom geom="ring" sidesite="ring"/><site site="lower"/></spatial>
    <spatial name="block">
      <site site="anchor"/><site site="over"/><site site="upper"/>
      <pulley divisor="2"/><site site="upper"/><site site="hand"/>
      <pulley divisor="2"/><site site="lower"/><site site="rotor"/>
    </spatial>
  </tendon>
  <actuator>
    <position tendon="block" kp="10" dampratio="0.8"/>
    <muscle tendon="block" lengthrange="0.8 1.6" scale="50"/>
  </actuator>
</mujoco>
