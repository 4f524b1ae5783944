# Nearly all of the time that the interfaces' C++ takes goes into reading the same headers for each file.
# Whether generated files can be joined depends on the generator's version, so this is for the pinned wheels.
function(read_headers_once)
  foreach(kind cpp fastrtps_c fastrtps_cpp)
    set_target_properties(${PROJECT_NAME}__rosidl_typesupport_${kind}
      PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  endforeach()
  target_precompile_headers(${PROJECT_NAME}__rosidl_typesupport_introspection_cpp
    PRIVATE <algorithm> <array> <memory> <string> <vector> <rosidl_runtime_cpp/bounded_vector.hpp>)
endfunction()
cmake_language(DEFER CALL read_headers_once)
