# Stand-ins for NVIDIA's libraries, which tests find through LD_LIBRARY_PATH. Never installed.
set(folder ${PROJECT_BINARY_DIR}/standin)
file(STRINGS ${FOLDER_OF_cuda_h}/cuda.h version_line REGEX "^#define CUDA_VERSION ")
string(REGEX REPLACE "^.* ([0-9]+)[0-9][0-9][0-9]$" "\\1" toolkit_major "${version_line}")

# Without sanitizers, so that any program can load them, and without a search path, so that they
# find each other in the folder that holds a test's settings.
function(standin_library target name version)
    add_library(${target} SHARED ${ARGN})
    target_include_directories(${target} SYSTEM PRIVATE ${CUDA_INCLUDES})
    target_compile_definitions(${target} PRIVATE TOOLKIT_MAJOR=${toolkit_major})
    target_compile_options(${target} PRIVATE -fno-sanitize=all)
    target_link_options(${target} PRIVATE -fno-sanitize=all -Wl,-z,defs)
    target_link_libraries(${target} PRIVATE m pthread ${CMAKE_DL_LIBS})
    set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                          LIBRARY_OUTPUT_DIRECTORY ${folder} SKIP_BUILD_RPATH ON
                          BUILD_WITH_INSTALL_RPATH OFF)
endfunction()

file(GLOB sentinel_sources CONFIGURE_DEPENDS sentinel*.c)
standin_library(standin_cuda cuda 1 context.c device.c graph.c kernels.c launch.c memory.c
                old_names.c settings.c stream.c test_kernels.c ${sentinel_sources}
                ${PROJECT_SOURCE_DIR}/common/package/dtype.c)

standin_library(standin_cupti cupti ${toolkit_major} cupti.c)
target_link_libraries(standin_cupti PRIVATE standin_cuda)

file(GLOB nvml_sources CONFIGURE_DEPENDS nvml*.c)
standin_library(standin_nvml nvidia-ml 1 ${nvml_sources})
target_link_libraries(standin_nvml PRIVATE standin_cuda)

configure_file(nvcc.in ${folder}/nvcc @ONLY)
configure_file(negate.c ${folder}/negate.c COPYONLY)
add_custom_target(standin DEPENDS standin_cuda standin_cupti standin_nvml)
