runnel_add_test_program(test-faults faults_test.cpp injection.cpp)
target_link_libraries(test-faults PRIVATE runnel::linalg vendor-model ${CMAKE_DL_LIBS})
add_dependencies(test-faults runnel-model)
foreach(kind Once Lasting OfAnyCall)
  runnel_add_script_test(Faults.${kind} "${CMAKE_COMMAND}" -E env "RUNNEL_MODULE_PATH=${runnel_BINARY_DIR}/lib/model"
    $<TARGET_FILE:test-faults> --gtest_filter=*${kind})
endforeach()
if(RUNNEL_SANITIZED)
  set_tests_properties(Faults.Once Faults.Lasting PROPERTIES TIMEOUT 600)  # they take ten times as long
endif()
