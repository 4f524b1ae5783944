<launch>
  <arg name="config" default="$(find-pkg-share autonomous_ai)/config/sim.yaml"
       description="A parameter file, with a section for each node"/>
  <arg name="namespace" default="" description="The robot's namespace"/>
  <arg name="use_sim_time" default="false" description="Have the simulator publish /clock, and follow it"/>
  <arg name="use_composition" default="true" description="Share three processes; false gives each node its own"/>
  <arg name="rviz" default="false" description="Open rviz2"/>

  <node pkg="autonomous_ai" exec="sim" namespace="$(var namespace)" output="screen">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param from="$(var config)"/>
  </node>

  <include file="$(dirname)/robot.launch.xml">
    <arg name="config" value="$(var config)"/>
    <arg name="namespace" value="$(var namespace)"/>
    <arg name="use_sim_time" value="$(var use_sim_time)"/>
    <arg name="use_composition" value="$(var use_composition)"/>
    <arg name="rviz" value="$(var rviz)"/>
  </include>
</launch>
