# The target worker-tarball: the worker for a host where nothing can be installed.
set(tarball ${PROJECT_BINARY_DIR}/reprise-worker.tar.gz)
set(tarball_mib_max 50)

# An RPATH, unlike a RUNPATH, also serves the libraries' own needs; and unlike LD_LIBRARY_PATH it
# does not reach the compilers that the worker starts.
foreach(program reprise-worker reprise-trial)
    set_property(TARGET ${program} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/reprise")
    target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
endforeach()

file(GLOB_RECURSE tarball_files CONFIGURE_DEPENDS
     deploy/packaging/worker-* deploy/packaging/bundling.sh deploy/examples/* deploy/slurm/*
     worker/native/include/* worker/python/*.py)
add_custom_command(
    OUTPUT ${tarball}
    COMMAND ${PROJECT_SOURCE_DIR}/deploy/packaging/worker-tarball
            $<TARGET_FILE_DIR:reprise-worker> ${DLPACK_HEADER} ${tarball_mib_max} ${tarball}
    DEPENDS reprise-worker reprise-trial reprise-warden front ${tarball_files}
    VERBATIM)
add_custom_target(worker-tarball ALL DEPENDS ${tarball})
