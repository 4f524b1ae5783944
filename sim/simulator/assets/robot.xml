<!-- Each body is a link: the URDF and the transforms are derived from this file. -->
<mujoco>
  <default>
    <default class="robot">
      <!-- Touches the room but not itself, without friction so that it cannot climb a wall. -->
      <geom group="2" contype="0" conaffinity="1" condim="1" priority="1" mass="0.1"
            rgba="0.9 0.9 0.92 1"/>
      <!-- A motor that can saturate chatters unless kv * timestep is below its armature. -->
      <joint armature="0.05"/>
      <default class="servo">
        <position kp="300" kv="8" forcerange="-8 8"/>
      </default>
      <default class="wheel">
        <!-- A sphere touches at one point, so the track width is exact. -->
        <geom type="sphere" size="0.05" condim="3" friction="1.5" solref="0.01 1" mass="0.3"
              rgba="0.1 0.1 0.1 1"/>
        <joint axis="0 1 0" armature="0.02"/>
        <velocity kv="3.5" forcerange="-2.5 2.5"/>
      </default>
      <default class="caster">
        <!-- Softer than the wheels, which therefore carry the weight and keep their grip. -->
        <geom type="sphere" size="0.02" solref="0.02 1" rgba="0.1 0.1 0.1 1"/>
      </default>
    </default>
  </default>

  <worldbody>
    <body name="base_link" childclass="robot">
      <freejoint name="base"/>
      <geom type="cylinder" size="0.175 0.04" pos="0 0 0.06" mass="20" rgba="0.25 0.27 0.3 1"/>
      <geom type="cylinder" size="0.06 0.32" pos="0 0 0.42" mass="0.5"/>
      <geom type="box" size="0.04 0.11 0.03" pos="0 0 0.68"/>
      <geom class="caster" pos="0.15 0 0.02"/>
      <geom class="caster" pos="-0.15 0 0.02"/>

      <body name="left_wheel_link" pos="0 0.125 0.05">
        <joint name="left_wheel" class="wheel"/>
        <geom class="wheel"/>
      </body>
      <body name="right_wheel_link" pos="0 -0.125 0.05">
        <joint name="right_wheel" class="wheel"/>
        <geom class="wheel"/>
      </body>

      <body name="laser" pos="0 0 0.25" quat="1 0 0 1">
        <geom type="cylinder" size="0.07 0.015" rgba="0.1 0.1 0.1 1"/>
      </body>

      <body name="neck_link" pos="0 0 0.76">
        <joint name="head_pan" axis="0 0 1" range="-1.2 1.2"/>
        <geom type="cylinder" size="0.03 0.02"/>
        <body name="head_link" pos="0 0 0.07">
          <joint name="head_tilt" axis="0 1 0" range="-0.6 0.6"/>
          <geom type="box" size="0.05 0.08 0.05"/>
          <body name="camera_link" pos="0.05 0 0">
            <geom type="sphere" size="0.015" mass="0.01" rgba="0.1 0.1 0.1 1"/>
            <camera name="head" xyaxes="0 -1 0 0 0 1" fovy="60"/>
            <body name="camera_optical_frame" xyaxes="0 -1 0 0 0 -1"/>
          </body>
        </body>
      </body>

      <body name="upper_arm_link" pos="0 -0.13 0.68">
        <joint name="arm_shoulder" axis="-1 0 0" range="-0.2 2.8"/>
        <geom type="cylinder" size="0.02 0.09" pos="0 0 -0.09"/>
        <body name="forearm_link" pos="0 0 -0.18">
          <joint name="arm_elbow" axis="-1 0 0" range="-1.2 1.2"/>
          <geom type="cylinder" size="0.017 0.07" pos="0 0 -0.07" mass="0.05"/>
          <geom type="sphere" size="0.03" pos="0 0 -0.15" mass="0.03" rgba="1 0.55 0.1 1"/>
        </body>
      </body>
    </body>
  </worldbody>

  <actuator>
    <velocity name="left_wheel" joint="left_wheel" class="wheel"/>
    <velocity name="right_wheel" joint="right_wheel" class="wheel"/>
    <position name="head_pan" joint="head_pan" class="servo"/>
    <position name="head_tilt" joint="head_tilt" class="servo"/>
    <position name="arm_shoulder" joint="arm_shoulder" class="servo"/>
    <position name="arm_elbow" joint="arm_elbow" class="servo"/>
  </actuator>
</mujoco>
