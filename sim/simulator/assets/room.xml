<mujoco model="room">
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic extent="5"/>

  <visual>
    <!-- Shadows and multisampling make software rendering over ten times dearer. -->
    <quality shadowsize="0" offsamples="0" numslices="24" numstacks="12" numquads="1"/>
    <headlight ambient="0.58 0.58 0.58" diffuse="0.12 0.12 0.12" specular="0 0 0"/>
    <map znear="0.01"/>
  </visual>

  <default>
    <!-- The lidar sees groups 0 and 3, which is all that can be hit. The camera sees 0 to 2. -->
    <default class="decoration">
      <geom group="1" contype="0" conaffinity="0"/>
    </default>
    <!-- Stands in for a shape that overhangs what it shows at the lidar's height. -->
    <default class="hull">
      <geom group="3"/>
    </default>
    <default class="wall">
      <geom type="box" rgba="0.95 0.95 0.93 1"/>
    </default>
    <light directional="true" castshadow="false" specular="0 0 0"/>
  </default>

  <asset>
    <texture name="face" type="2d" file="face.png"/>
    <material name="face" texture="face" emission="0.25" specular="0"/>
    <material name="lampshade" rgba="1 0.85 0.3 1"/>
    <material name="ceiling" rgba="1 1 1 1" emission="0.35"/>
    <!-- An octagon facing -y. The last vertex, behind it, gives the mesh a volume. -->
    <mesh name="card" scale="0.18 0.05 0.216"
          vertex="-0.4 0 -1  0.4 0 -1  1 0 -0.1  1 0 0.6  0.5 0 1  -0.5 0 1  -1 0 0.6  -1 0 -0.1
                  0 1 0"
          texcoord="0.3 1  0.7 1  1 0.55  1 0.2  0.75 0  0.25 0  0 0.2  0 0.55  0.5 0.1"
          face="0 1 2  0 2 3  0 3 4  0 4 5  0 5 6  0 6 7
                1 0 8  2 1 8  3 2 8  4 3 8  5 4 8  6 5 8  7 6 8  0 7 8"/>
  </asset>

  <worldbody>
    <light dir="0.4 0.6 -0.8" diffuse="0.36 0.36 0.36"/>
    <light dir="-0.6 -0.4 -0.5" diffuse="0.2 0.2 0.2"/>
    <light name="lamp" dir="0 0 -1" ambient="0.24 0.16 0" diffuse="0.05 0.04 0" active="false"/>

    <geom name="floor" type="plane" size="3.5 3.5 7" pos="0.5 0.5 0" rgba="0.66 0.6 0.52 1"/>
    <geom class="decoration" type="box" size="3.5 3.5 0.05" pos="0.5 0.5 2.85" material="ceiling"/>
    <geom name="front_wall" class="wall" size="0.1 3.7 1.4" pos="4.1 0.5 1.4"/>
    <geom name="back_wall" class="wall" size="0.1 3.7 1.4" pos="-3.1 0.5 1.4"/>
    <geom name="left_wall" class="wall" size="3.7 0.1 1.4" pos="0.5 4.1 1.4"/>
    <geom name="right_wall" class="wall" size="3.7 0.1 1.4" pos="0.5 -3.1 1.4"/>

    <geom name="red_box" type="box" size="0.3 0.35 0.3" pos="2.6 0 0.3" rgba="1 0.04 0.04 1"/>
    <!-- Widest at the lidar's height. -->
    <geom name="blue_ball" type="sphere" size="0.25" pos="2.3 -1.15 0.25" rgba="0.05 0.2 1 1"/>
    <geom name="green_pillar" type="cylinder" size="0.2 0.75" pos="2.9 1.3 0.75"
          rgba="0.05 0.8 0.15 1"/>

    <body name="lamp" pos="3.5 -1 0">
      <geom name="lamp" class="hull" type="cylinder" size="0.25 0.85" pos="0 0 0.85"/>
      <geom class="decoration" type="cylinder" size="0.2 0.02" pos="0 0 0.02" rgba="0.15 0.15 0.15 1"/>
      <geom class="decoration" type="cylinder" size="0.025 0.7" pos="0 0 0.7" rgba="0.15 0.15 0.15 1"/>
      <geom class="decoration" type="cylinder" size="0.25 0.17" pos="0 0 1.53" material="lampshade"/>
    </body>

    <body name="person" mocap="true" pos="1.1 2.9 0">
      <geom name="person" class="hull" type="box" size="0.3 0.12 0.85" pos="0 0 0.85"/>
      <geom class="decoration" type="capsule" size="0.085 0.3" pos="-0.1 0 0.38" rgba="0.2 0.22 0.3 1"/>
      <geom class="decoration" type="capsule" size="0.085 0.3" pos="0.1 0 0.38" rgba="0.2 0.22 0.3 1"/>
      <geom class="decoration" type="box" size="0.19 0.09 0.29" pos="0 0 0.97" rgba="0.5 0.3 0.65 1"/>
      <geom class="decoration" type="capsule" size="0.055" fromto="-0.21 0 1.2 -0.25 0 0.76"
            rgba="0.5 0.3 0.65 1"/>
      <geom class="decoration" type="capsule" size="0.055" fromto="0.21 0 1.2 0.25 0 0.76"
            rgba="0.5 0.3 0.65 1"/>
      <geom class="decoration" type="sphere" size="0.05" pos="-0.25 0 0.68" rgba="0.95 0.75 0.62 1"/>
      <geom class="decoration" type="sphere" size="0.05" pos="0.25 0 0.68" rgba="0.95 0.75 0.62 1"/>
      <!-- Larger than life, so that a face detector finds it from across the room. -->
      <geom class="decoration" type="mesh" mesh="card" material="face" pos="0 -0.08 1.47"/>
    </body>
  </worldbody>

  <include file="robot.xml"/>
</mujoco>
