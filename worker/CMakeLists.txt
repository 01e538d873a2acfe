# The daemon loads neither CUDA nor kernel code: only reprise-trial does.
reprise_library(worker cli compile control daemon doctor health installed machine runner sandbox
                storage support uplink)
target_sources(worker PRIVATE sandbox/warden/usage.c trial/trial_event_read.c)
target_link_libraries(worker PUBLIC proto)

# Packages are compiled against these, wherever the worker is installed.
find_file(DLPACK_HEADER dlpack/dlpack.h)
if(NOT DLPACK_HEADER)
    message(FATAL_ERROR "The header dlpack/dlpack.h is missing; deploy/install-dependencies "
                        "installs all that the build needs.")
endif()
reprise_embed(worker kernel_headers native/include/reprise/kernel.h ${DLPACK_HEADER})

foreach(format native python)
    file(GLOB control CONFIGURE_DEPENDS control/${format}/*.*)
    reprise_embed(worker control_${format} ${control})
endforeach()

add_executable(reprise-worker cli/main.c)
target_link_libraries(reprise-worker worker)

# Compilers and Python load it too, so it has no sanitizer. Its calls to the C library must be jumps.
add_library(reprise-preload MODULE sandbox/preload/preload.c)
target_compile_options(reprise-preload PRIVATE -O2 -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(reprise-preload PRIVATE -fno-sanitize=all)
set_target_properties(reprise-preload PROPERTIES
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/reprise/preload)

file(GLOB warden CONFIGURE_DEPENDS sandbox/warden/*.c)
add_executable(reprise-warden ${warden})
target_link_libraries(reprise-warden PRIVATE common)
reprise_use(reprise-warden libseccomp)
add_dependencies(reprise-warden reprise-preload)
set_property(TARGET reprise-warden APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/reprise")
target_link_options(reprise-warden PRIVATE LINKER:--as-needed,--disable-new-dtags)
add_dependencies(worker reprise-warden)

# The tarball is packed again whenever the worker is linked, and it carries these too.
file(GLOB_RECURSE carried CONFIGURE_DEPENDS sandbox/warden/* sandbox/preload/* python/*)
set_property(TARGET reprise-worker APPEND PROPERTY LINK_DEPENDS ${carried})

add_subdirectory(trial)
