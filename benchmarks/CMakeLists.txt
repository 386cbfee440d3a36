find_package(Eigen3 REQUIRED NO_MODULE)

add_executable(bench-cg cg.cpp eigen_cg.cpp)
runnel_configure_target(bench-cg)
target_link_libraries(bench-cg PRIVATE runnel::linalg Eigen3::Eigen fmt::fmt OpenMP::OpenMP_CXX)

# The peer gets every instruction of this machine. Runnel is measured as it is installed.
set_source_files_properties(eigen_cg.cpp PROPERTIES COMPILE_OPTIONS "-march=native;-Wno-maybe-uninitialized")

add_executable(bench-sim sim.cpp)
runnel_configure_target(bench-sim)
target_link_libraries(bench-sim PRIVATE runnel::linalg fmt::fmt)
