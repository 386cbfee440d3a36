# The shared CUDA and HIP source, built over a model of the vendor's runtime. RUNNEL_MODULE_PATH makes it the cuda backend.
set(model_folder "${runnel_BINARY_DIR}/lib/model")

add_library(vendor-model SHARED graphs.cpp ranges.cpp runtime.cpp)
target_compile_options(vendor-model PRIVATE -O0)
runnel_configure_target(vendor-model)
target_include_directories(vendor-model PUBLIC include)

runnel_add_module(runnel-model cuda "${runnel_SOURCE_DIR}/src/backends/gpu/module.cpp" backend_kernels.cpp)
add_library(model-kernels MODULE kernels.cpp)
runnel_configure_target(model-kernels)
target_include_directories(model-kernels PRIVATE ..)
set_target_properties(model-kernels PROPERTIES OUTPUT_NAME test-conformance-cuda)
runnel_add_module(model-handles cuda-handles "${runnel_SOURCE_DIR}/src/c_api/vendor_handles.cpp")
foreach(target runnel-model model-kernels model-handles)
  target_link_libraries(${target} PRIVATE vendor-model runnel::runnel)
  target_compile_options(${target} PRIVATE -O0)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${model_folder}")
endforeach()

runnel_add_test_program(test-model model_test.cpp)
target_link_libraries(test-model PRIVATE vendor-model)

set(on_model "${CMAKE_COMMAND}" -E env "RUNNEL_MODULE_PATH=${model_folder}" RUNNEL_TEST_EXECUTORS=cuda)
runnel_add_script_test(Model.Own ${on_model} $<TARGET_FILE:test-model>)
# The model runs no compiled kernels, so it has no reductions or scans.
runnel_add_script_test(Model.Conformance ${on_model} $<TARGET_FILE:test-conformance>
  "--gtest_filter=*/cuda:-*Kernels.R28*:*RunnelsOwnCalls*")
set_tests_properties(Model.Own Model.Conformance PROPERTIES LABELS runtime)
add_dependencies(runtime-tests test-model runnel-model model-kernels model-handles)
