# runnel_add_kernels(<target> SOURCES <source>... [CUDA_SOURCES ...] [HIP_SOURCES ...] [SYCL_SOURCES ...])
#
# Compiles the SOURCES once for the host, into the target, and once for each device backend, into the module target
# <target>-<backend>. Its file, lib<target>-<backend>.so, is loaded from beside the target on first use. A backend's own
# sources are registered last, and so replace portable implementations. The target's property RUNNEL_PLUGINS lists the
# modules, to be installed with it. This file is installed with the package.
include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/RunnelToolchains.cmake")

# Writes a file for each source that names its entry point and includes it, and sets `result` to those files. Writes
# `stub`, which defines add_all() and ends with `ending`.
function(_runnel_write_kernel_files prefix stub ending result)
  get_filename_component(folder "${stub}" DIRECTORY)
  set(wrappers)
  set(declarations "")
  set(calls "")
  foreach(source IN LISTS ARGN)
    get_filename_component(source "${source}" ABSOLUTE)
    get_filename_component(name "${source}" NAME_WE)
    list(LENGTH wrappers number)
    set(entry "${prefix}_${number}")
    set(declaration "void ${entry}(runnel::KernelRegistry& registry);\n")
    file(CONFIGURE OUTPUT "${folder}/${number}/${name}.cpp" @ONLY CONTENT
      "#include <runnel/portable.hpp>\n@declaration@#define RUNNEL_KERNEL_ENTRY @entry@\n#include \"@source@\"\n")
    list(APPEND wrappers "${folder}/${number}/${name}.cpp")
    string(APPEND declarations "${declaration}")
    string(APPEND calls "  ${entry}(registry);\n")
  endforeach()
  file(CONFIGURE OUTPUT "${stub}" @ONLY CONTENT [[
#include <runnel/config.hpp>
namespace runnel {
class KernelRegistry;
}
@declarations@static void add_all(runnel::KernelRegistry& registry) {
@calls@}
@ending@
]])
  set(${result} ${wrappers} PARENT_SCOPE)
endfunction()

function(runnel_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;CUDA_SOURCES;HIP_SOURCES;SYCL_SOURCES")
  if(NOT arg_SOURCES OR arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "usage: runnel_add_kernels(<target> SOURCES <source>... [<BACKEND>_SOURCES <source>...])")
  endif()
  get_target_property(type ${target} TYPE)
  string(MAKE_C_IDENTIFIER "runnel_kernels_of_${target}" prefix)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels")

  # It runs before any static that could use a kernel.
  _runnel_write_kernel_files(${prefix} "${folder}/host/stub.cc" "namespace runnel::detail {
RUNNEL_API void register_kernel_library(const char*, void (*)(KernelRegistry&));
}
extern \"C\" void ${prefix}();
extern \"C\" __attribute__((constructor(101))) void ${prefix}() {
  runnel::detail::register_kernel_library(\"${target}\", add_all);
}" wrappers ${arg_SOURCES})
  target_sources(${target} PRIVATE ${wrappers} "${folder}/host/stub.cc")
  set_source_files_properties(${wrappers} "${folder}/host/stub.cc" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES runnel::runnel)
  if(type STREQUAL "STATIC_LIBRARY")
    target_link_options(${target} INTERFACE "LINKER:--undefined=${prefix}")  # or the linker would leave the stub out
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES runnel::runnel)
  elseif(type STREQUAL "EXECUTABLE")
    runnel_use_sycl_runtime(${target})
  else()
    target_link_options(${target} PRIVATE LINKER:-z,nodelete)  # Runnel keeps pointers to its functions
  endif()

  runnel_device_backends(backends)
  foreach(backend IN LISTS backends)
    string(TOUPPER ${backend} upper)
    set(plugin ${target}-${backend})
    set(entry "extern \"C\" RUNNEL_API void runnel_add_kernels_1(runnel::KernelRegistry& registry)")
    _runnel_write_kernel_files(${prefix} "${folder}/${backend}/stub.cc" "${entry};\n${entry} { add_all(registry); }"
      wrappers ${arg_SOURCES} ${arg_${upper}_SOURCES})
    add_library(${plugin} MODULE "${folder}/${backend}/stub.cc")
    target_include_directories(${plugin} PRIVATE "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
    target_compile_definitions(${plugin} PRIVATE "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
    target_link_libraries(${plugin} PRIVATE runnel::runnel $<$<STREQUAL:${type},SHARED_LIBRARY>:${target}>)
    # Each backend's build keeps its own functions, whatever their names.
    target_link_options(${plugin} PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)
    set_target_properties(${plugin} PROPERTIES
      CXX_VISIBILITY_PRESET hidden
      DEBUG_POSTFIX ""
      LIBRARY_OUTPUT_DIRECTORY "$<TARGET_FILE_DIR:${target}>"
      INSTALL_RPATH "$ORIGIN")
    runnel_add_device_sources(${plugin} ${backend} ${wrappers})
    set_property(TARGET ${target} APPEND PROPERTY RUNNEL_PLUGINS ${plugin})
  endforeach()
endfunction()
