<launch>
  <arg name="config" default="$(find-pkg-share autonomous_ai)/config/robot.yaml"
       description="A parameter file, with a section for each node"/>
  <arg name="namespace" default="" description="The robot's namespace"/>
  <arg name="use_sim_time" default="false" description="Follow /clock"/>
  <arg name="part" default="all" description="To split over two machines: robot there, workstation here">
    <choice value="all"/>
    <choice value="robot"/>
    <choice value="workstation"/>
  </arg>
  <arg name="use_composition" default="true" description="Share three processes; false gives each node its own"/>
  <arg name="rviz" default="false" description="Open rviz2"/>
  <arg name="check" default="false" description="Fail at once if the parameter file has a mistake"/>

  <group if="$(var check)">
    <let name="checked" value="$(command '$(find-pkg-prefix autonomous_ai)/lib/autonomous_ai/doctor --check &quot;$(var config)&quot; --namespace /$(var namespace)' ignore)"/>
  </group>

  <group>
    <!-- Tells a node with a wrong parameter to say so once and wait, not exit and be restarted. -->
    <set_env name="AUTONOMOUS_AI_RESPAWN" value="1"/>
    <set_env name="AUTONOMOUS_AI_CONFIG" value="$(var config)"/>
    <set_parameter name="use_sim_time" value="$(var use_sim_time)"/>

    <group unless="$(eval &quot;'$(var part)' == 'workstation'&quot;)">
      <!-- No delay: a base with no timeout of its own runs on until motion is back to stop it. -->
      <node pkg="autonomous_ai" exec="motion"
            namespace="$(var namespace)" output="screen" respawn="true">
        <param from="$(var config)"/>
      </node>
      <!-- No delay: once skill_bridge is back, it cancels the goals that it left running.
           One heap for all threads, so that what one frees another can use. -->
      <node pkg="autonomous_ai" exec="container" args="perception navigator drives skill_bridge sway voice"
            namespace="$(var namespace)" output="screen" respawn="true"
            if="$(var use_composition)">
        <env name="MALLOC_ARENA_MAX" value="1"/>
        <param from="$(var config)"/>
      </node>
      <group unless="$(var use_composition)">
        <node pkg="autonomous_ai" exec="skill_bridge"
              namespace="$(var namespace)" output="screen" respawn="true">
          <param from="$(var config)"/>
        </node>
        <node pkg="autonomous_ai" exec="perception"
              namespace="$(var namespace)" output="screen" respawn="true" respawn_delay="1">
          <param from="$(var config)"/>
        </node>
        <node pkg="autonomous_ai" exec="navigator"
              namespace="$(var namespace)" output="screen" respawn="true" respawn_delay="1">
          <param from="$(var config)"/>
        </node>
        <node pkg="autonomous_ai" exec="drives"
              namespace="$(var namespace)" output="screen" respawn="true" respawn_delay="1">
          <param from="$(var config)"/>
        </node>
        <node pkg="autonomous_ai" exec="sway"
              namespace="$(var namespace)" output="screen" respawn="true" respawn_delay="1">
          <param from="$(var config)"/>
        </node>
        <node pkg="autonomous_ai" exec="voice"
              namespace="$(var namespace)" output="screen" respawn="true" respawn_delay="1">
          <param from="$(var config)"/>
        </node>
      </group>
    </group>

    <group unless="$(eval &quot;'$(var part)' == 'robot'&quot;)">
      <node pkg="autonomous_ai" exec="container" args="brain console"
            namespace="$(var namespace)" output="screen" respawn="true" respawn_delay="1"
            if="$(var use_composition)">
        <env name="MALLOC_ARENA_MAX" value="1"/>
        <param from="$(var config)"/>
      </node>
      <group unless="$(var use_composition)">
        <node pkg="autonomous_ai" exec="brain"
              namespace="$(var namespace)" output="screen" respawn="true" respawn_delay="1">
          <param from="$(var config)"/>
        </node>
        <node pkg="autonomous_ai" exec="console"
              namespace="$(var namespace)" output="screen" respawn="true" respawn_delay="1">
          <param from="$(var config)"/>
        </node>
      </group>
    </group>
  </group>

  <node pkg="rviz2" exec="rviz2" namespace="$(var namespace)" if="$(var rviz)"
        args="-d $(find-pkg-share autonomous_ai)/config/robot.rviz">
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <remap from="/tf" to="tf"/>
    <remap from="/tf_static" to="tf_static"/>
  </node>
</launch>
