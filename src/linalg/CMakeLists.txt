find_package(ZLIB REQUIRED)
find_library(RUNNEL_OPENBLAS openblas REQUIRED)
find_library(RUNNEL_LAPACKE lapacke REQUIRED)
find_path(RUNNEL_CBLAS_INCLUDE cblas.h PATH_SUFFIXES openblas REQUIRED)

runnel_add_library(runnel-linalg linalg
  ../io/header.cpp
  ../io/line_reader.cpp
  ../io/output_file.cpp
  ../io/reader.cpp
  ../io/tokens.cpp
  ../io/writer.cpp
  csr.cpp
  dense.cpp
  host/instruction_set.cpp
  host/open_blas.cpp
  host/plain_matrix.cpp
  host/sliced_matrix.cpp
  host/slicing.cpp
  host_csr.cpp
  jacobi.cpp
  operations.cpp
  poisson.cpp
  solve.cpp
  vector.cpp)
target_link_libraries(runnel-linalg PUBLIC runnel PRIVATE fmt::fmt ZLIB::ZLIB ${RUNNEL_OPENBLAS} ${RUNNEL_LAPACKE})
target_include_directories(runnel-linalg SYSTEM PRIVATE "${RUNNEL_CBLAS_INCLUDE}")
target_compile_options(runnel-linalg PRIVATE -fopenmp-simd -ffp-contract=fast -fno-math-errno -fno-trapping-math)
runnel_build_as_unit(runnel-linalg)
set_source_files_properties(operations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
