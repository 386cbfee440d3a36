find_package(CLI11 REQUIRED)

add_executable(runnel-command ../files/input_file.cpp ../files/output_file.cpp
  bench.cpp check.cpp info.cpp inspect.cpp main.cpp output.cpp solve.cpp solve_report.cpp terminal.cpp timeline.cpp
  trace_reader.cpp)
runnel_configure_target(runnel-command)
target_link_libraries(runnel-command PRIVATE runnel::linalg fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json ZLIB::ZLIB)
add_dependencies(runnel-command runnel-profile)

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_target_properties(runnel-command PROPERTIES OUTPUT_NAME runnel
  INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/${bin_to_lib}/runnel-sycl")
runnel_use_sycl_runtime(runnel-command)
install(TARGETS runnel-command)

# The time is spent in the libraries. Optimising the argument parser and the JSON writer would only slow the build.
target_compile_options(runnel-command PRIVATE $<$<CONFIG:Release>:-O1>)
runnel_build_as_unit(runnel-command)
