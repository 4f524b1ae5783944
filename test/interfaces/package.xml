<?xml version="1.0"?>
<package format="3">
  <name>stand_in_msgs</name>
  <version>0.0.0</version>
  <description>Types for the tests, which the package itself is built without.</description>
  <maintainer email="maintainers@autonomous-ai.example">The autonomous_ai maintainers</maintainer>
  <license>Apache-2.0</license>
  <depend>geometry_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
