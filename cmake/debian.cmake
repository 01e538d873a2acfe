# The Debian packages, which deploy/packaging/debian-packages builds with CPack.
set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Reruns of published GPU kernel timings")
set(CPACK_PROJECT_CONFIG_FILE ${PROJECT_BINARY_DIR}/generated/package_version.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/debian_layout.cmake)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(REPRISE_MAINTAINER "Whoever built this package" CACHE STRING "Maintainer of the Debian packages")
set(CPACK_DEBIAN_PACKAGE_MAINTAINER ${REPRISE_MAINTAINER})

# A maintainer script cannot read a file of its package, so each is given its functions in place.
function(reprise_debian_package component package)
    set(folder ${PROJECT_SOURCE_DIR}/deploy/packaging/debian)
    set(parts ${folder}/services.sh ${folder}/${package}.sh)
    string(TOUPPER ${component} id)

    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${parts})
    file(READ ${folder}/services.sh shared)
    file(READ ${folder}/${package}.sh own)
    foreach(script postinst prerm postrm)
        set(path ${PROJECT_BINARY_DIR}/debian/${package}/${script})
        file(WRITE ${path} "#!/bin/sh\nset -e\n\n${shared}\n${own}\n${script} \"$@\"\n")
        list(APPEND scripts ${path})
    endforeach()
    set(CPACK_DEBIAN_${id}_PACKAGE_NAME ${package} PARENT_SCOPE)
    set(CPACK_DEBIAN_${id}_PACKAGE_CONTROL_EXTRA ${scripts} PARENT_SCOPE)
endfunction()

set(sysusers "systemd-standalone-sysusers | systemd | systemd-sysusers")

reprise_debian_package(coordinator reprise)
set(CPACK_DEBIAN_COORDINATOR_PACKAGE_DEPENDS "ca-certificates, ${sysusers}")
set(CPACK_DEBIAN_COORDINATOR_PACKAGE_RECOMMENDS "postgresql (>= 14)")
set(CPACK_DEBIAN_COORDINATOR_PACKAGE_SUGGESTS "reprise-worker")
set(CPACK_DEBIAN_COORDINATOR_DESCRIPTION "\
The operator's command and the coordinator, which queues reruns of
KernelIndex's records in PostgreSQL, judges the workers' results and raises
evidence levels. With Grafana dashboards and Prometheus alerts.")

# NVIDIA's libraries are loaded at run time, from wherever the host has them.
reprise_debian_package(worker reprise-worker)
set(CPACK_DEBIAN_WORKER_PACKAGE_DEPENDS "bubblewrap, gcc, libc6-dev, ${sysusers}")
set(CPACK_DEBIAN_WORKER_PACKAGE_RECOMMENDS "g++, libdlpack-dev, ninja-build")
if(HAVE_CUDA)
    set(devices "A GPU needs NVIDIA's driver and CUDA toolkit.")
else()
    set(devices "This build has no CUDA back end, and times on the CPU alone.")
endif()
set(CPACK_DEBIAN_WORKER_DESCRIPTION "\
The worker, which checks and times kernels in a sandbox and sends signed
samples to a coordinator. It needs no database.
${devices}")

include(CPack)
