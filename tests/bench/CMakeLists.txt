if(NOT REPRISE_COORDINATOR)
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS simulator/*.c)
add_executable(reprise-simulator ${sources})
target_link_libraries(reprise-simulator PRIVATE proto)

add_executable(reprise-counts counts.c)
target_link_libraries(reprise-counts PRIVATE commands)

set_target_properties(reprise-simulator reprise-counts PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# All that the benchmark runs.
add_custom_target(bench DEPENDS reprise reprise-coordinator reprise-worker reprise-trial reprise-warden
                  reprise-simulator reprise-counts)
if(HAVE_CUDA)
    add_dependencies(bench standin)
endif()
