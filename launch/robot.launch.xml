<launch>
  <arg name="config" default="$(find-pkg-share autonomous_ai)/config/robot.yaml"
       description="A parameter file, with a section for each node"/>
  <arg name="namespace" default="" description="The robot's namespace"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>

  <group>
    <!-- Tells a node with a wrong parameter to say so once and wait, not exit and be restarted. -->
    <set_env name="AUTONOMOUS_AI_RESPAWN" value="1"/>
    <set_env name="AUTONOMOUS_AI_CONFIG" value="$(var config)"/>

    <!-- No delay: a base with no timeout of its own runs on until motion is back to stop it. -->
    <node pkg="autonomous_ai" exec="motion" namespace="$(var namespace)" output="screen" respawn="true">
      <param from="$(var config)"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
    </node>
    <node pkg="autonomous_ai" exec="perception" namespace="$(var namespace)" output="screen" respawn="true"
          respawn_delay="1">
      <param from="$(var config)"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
    </node>
    <!-- No delay: once it is back, it cancels the goals that it left running. -->
    <node pkg="autonomous_ai" exec="skill_bridge" namespace="$(var namespace)" output="screen" respawn="true">
      <param from="$(var config)"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
    </node>
    <node pkg="autonomous_ai" exec="brain" namespace="$(var namespace)" output="screen" respawn="true"
          respawn_delay="1">
      <param from="$(var config)"/>
      <param name="use_sim_time" value="$(var use_sim_time)"/>
    </node>
  </group>
</launch>
