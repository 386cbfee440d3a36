runnel_add_library(runnel runnel
  ../backends/host/affinity.cpp
  ../backends/host/host_device.cpp
  ../backends/host/kernel_runner.cpp
  ../backends/host/team.cpp
  access_log.cpp
  adoption.cpp
  allocation.cpp
  blocking.cpp
  checks.cpp
  completion.cpp
  copy.cpp
  crew.cpp
  current_stream.cpp
  dependencies.cpp
  enums.cpp
  executor.cpp
  executor_state.cpp
  failure.cpp
  fill.cpp
  interval_tree.cpp
  lifecycle.cpp
  lock.cpp
  module.cpp
  monitor.cpp
  native_slot.cpp
  operation.cpp
  options.cpp
  pool.cpp
  portable_kernels.cpp
  queue.cpp
  raw_memory.cpp
  registry.cpp
  run.cpp
  scheduler.cpp
  serve.cpp
  stream.cpp
  stream_state.cpp
  submit.cpp
  text.cpp
  thread.cpp
  timeline.cpp
  timer.cpp)
target_include_directories(runnel PUBLIC
  "$<BUILD_INTERFACE:${runnel_SOURCE_DIR}/include>"
  "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_compile_definitions(runnel PRIVATE RUNNEL_VERSION="${runnel_VERSION}")
target_link_libraries(runnel PRIVATE fmt::fmt OpenMP::OpenMP_CXX Threads::Threads ${CMAKE_DL_LIBS})

# Its threads outlive any dlclose.
target_link_options(runnel PRIVATE LINKER:-z,nodelete)
runnel_build_as_unit(runnel)
