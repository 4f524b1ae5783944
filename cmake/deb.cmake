# Has `cpack` make a Debian package of the build, named and placed as ROS's own are.
set(distro "$ENV{ROS_DISTRO}")

set(depends "")
foreach(key IN LISTS ${PROJECT_NAME}_EXEC_DEPENDS)
  # A ROS package has no dash in its name, and each of our system packages has.
  if(NOT key MATCHES "-")
    string(REPLACE "_" "-" key "ros-${distro}-${key}")
  endif()
  list(APPEND depends "${key}")
endforeach()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS espeak-ng)

string(REPLACE "_" "-" CPACK_PACKAGE_NAME "ros-${distro}-${PROJECT_NAME}")
set(CPACK_PACKAGE_VERSION "${${PROJECT_NAME}_VERSION}")
set(CPACK_PACKAGE_CONTACT "${${PROJECT_NAME}_MAINTAINER}")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Gives a robot with a camera a personality")
set(CPACK_PACKAGING_INSTALL_PREFIX "/opt/ros/${distro}")
set(CPACK_GENERATOR DEB)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
include(CPack)
