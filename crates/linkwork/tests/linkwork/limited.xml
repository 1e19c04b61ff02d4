<mujoco>
  <compiler angle="radian"/>
  <worldbody>
    <geom type="plane" size="0 0 1" friction=".1 0 0" condim="1"/>
    <body pos="0 0 1.5">
      <freejoint/>
      <geom type="sphere" size="0.066" pos="-0.0042 -0.0444 0.0262" euler="-2.5950 2.4031 1.8309" mass="0.23176" condim="3" friction="1.02 .01 .003" conaffinity="1"/>
      <body pos="-0.0651 0.2623 -0.1952">
        <joint type="ball" axis="0.5182 0.8865 0.4729" range="0.00 0.46"/>
        <geom type="cylinder" size="0.111 0.021" pos="-0.0177 -0.0228 -0.0208" euler="1.8773 -0.1141 -2.5373" mass="0.671" condim="3" friction="0.78 .01 .003" conaffinity="1"/>
        <body pos="0.1905 -0.1782 -0.0534">
          <joint type="slide" axis="1 0 0" range="-.1 .1"/>
          <joint type="hinge" axis="0 1 0"/>
          <geom type="cylinder" size="0.021 0.082" pos="0.0161 -0.0104 -0.0211" euler="-1.7775 0.4931 2.8763" mass="0.035096" condim="1" friction="0.51 .01 .003" conaffinity="1"/>
          <body pos="-0.1883 -0.2641 -0.1726">
            <joint type="ball" axis="0.2400 -0.1134 0.4967" range="0.00 0.91"/>
            <geom type="capsule" size="0.037 0.068" pos="-0.0401 0.0432 0.0488" euler="-2.8153 0.6035 1.3170" mass="25.286" condim="3" friction="1.29 .01 .003" conaffinity="1"/>
            <body pos="0.0768 -0.0754 0.1210">
              <joint type="ball" axis="-0.1259 0.7752 0.7336" range="0.00 0.40"/>
              <geom type="ellipsoid" size="0.098 0.112 0.107" pos="-0.0416 -0.0382 0.0307" euler="1.5627 0.3048 -2.7055" mass="4.1308" condim="3" friction="1.10 .01 .003" conaffinity="1"/>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
</mujoco>
