# Gives each program what its --version prints. Git is asked at every build, and the file changes
# only when the answer does.
set(release_source ${PROJECT_BINARY_DIR}/generated/release.c)
add_custom_target(release-facts
    COMMAND ${CMAKE_COMMAND} -Dsource=${PROJECT_SOURCE_DIR} -Doutput=${PROJECT_BINARY_DIR}/generated
            -Dversion=${PROJECT_VERSION} -P ${PROJECT_SOURCE_DIR}/cmake/write_release.cmake
    BYPRODUCTS ${release_source}
    VERBATIM)
add_library(release OBJECT ${release_source})
add_dependencies(release release-facts)
set_target_properties(release PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

foreach(program reprise reprise-coordinator reprise-worker reprise-trial)
    if(TARGET ${program})
        target_sources(${program} PRIVATE $<TARGET_OBJECTS:release>)
        add_dependencies(${program} release)
    endif()
endforeach()
