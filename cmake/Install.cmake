# The headers, the CMake package and the pkg-config files. All paths are relative, so an install can be moved.

include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/runnel")
install(DIRECTORY include/runnel TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT runnel-targets NAMESPACE runnel:: DESTINATION "${package_dir}")
install(FILES cmake/RunnelKernels.cmake cmake/RunnelToolchains.cmake DESTINATION "${package_dir}")
get_property(sycl_prefix GLOBAL PROPERTY RUNNEL_SYCL_FOUND_PREFIX)
configure_package_config_file(cmake/runnel-config.cmake.in runnel-config.cmake INSTALL_DESTINATION "${package_dir}")
write_basic_package_version_file(runnel-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/runnel-config.cmake" "${PROJECT_BINARY_DIR}/runnel-config-version.cmake"
  DESTINATION "${package_dir}")

file(RELATIVE_PATH pc_to_include "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
set(pc_names runnel)
if(RUNNEL_BUILD_LINALG)
  list(APPEND pc_names runnel-linalg)
endif()
if(TARGET runnel-mpi)
  list(APPEND pc_names runnel-mpi)
  install(EXPORT runnel-mpi-targets NAMESPACE runnel:: DESTINATION "${package_dir}")
endif()
foreach(name IN LISTS pc_names)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${name}.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
endforeach()
