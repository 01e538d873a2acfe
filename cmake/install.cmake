# What `cmake --install` puts where, in the components `coordinator` and `worker`. The folders are
# fixed under the prefix, since the programs find each other and the front from where they lie.

function(reprise_install_program name component)
    set(packaging ${PROJECT_SOURCE_DIR}/deploy/packaging)
    set(page ${PROJECT_BINARY_DIR}/man/${name}.1)
    set(script ${PROJECT_SOURCE_DIR}/cmake/write_manual.cmake)

    add_custom_command(
        OUTPUT ${page}
        COMMAND ${CMAKE_COMMAND} -Dprogram=$<TARGET_FILE:${name}> -DVERSION=${PROJECT_VERSION}
                -Dtemplate=${packaging}/man/${name}.1.in -Doutput=${page} -P ${script}
        DEPENDS ${name} ${packaging}/man/${name}.1.in ${script}
        VERBATIM)
    add_custom_target(${name}-manual ALL DEPENDS ${page})

    install(TARGETS ${name} DESTINATION bin COMPONENT ${component})
    install(FILES ${page} DESTINATION share/man/man1 COMPONENT ${component})
    install(FILES ${packaging}/completion/reprise.bash DESTINATION share/bash-completion/completions
            RENAME ${name} COMPONENT ${component})
    install(FILES ${packaging}/completion/reprise.zsh DESTINATION share/zsh/site-functions
            RENAME _${name} COMPONENT ${component})
endfunction()

# Either package may be alone on a host, so each has its own copy.
function(reprise_install_reading package component)
    install(DIRECTORY deploy/examples DESTINATION share/${package} COMPONENT ${component}
            PATTERN __pycache__ EXCLUDE)
    install(FILES README.md CHANGELOG.md DESTINATION share/doc/${package} COMPONENT ${component})
    install(DIRECTORY docs DESTINATION share/doc/${package} COMPONENT ${component})
endfunction()

reprise_install_program(reprise-worker worker)
reprise_install_reading(reprise-worker worker)
install(TARGETS reprise-trial reprise-warden DESTINATION bin COMPONENT worker)
install(TARGETS reprise-preload DESTINATION lib/reprise/preload COMPONENT worker)
install(TARGETS front DESTINATION lib/reprise/front COMPONENT worker)
install(DIRECTORY worker/python/ DESTINATION lib/reprise/front COMPONENT worker
        FILES_MATCHING PATTERN *.py PATTERN __pycache__ EXCLUDE)
install(DIRECTORY worker/native/include/reprise DESTINATION include COMPONENT worker)
install(DIRECTORY deploy/slurm DESTINATION share/reprise-worker COMPONENT worker
        USE_SOURCE_PERMISSIONS)

if(REPRISE_COORDINATOR)
    reprise_install_program(reprise coordinator)
    reprise_install_program(reprise-coordinator coordinator)
    reprise_install_reading(reprise coordinator)
    install(DIRECTORY deploy/dashboards deploy/kubernetes deploy/prometheus deploy/skypilot
            DESTINATION share/reprise COMPONENT coordinator)
endif()

add_subdirectory(deploy/systemd)
include(cmake/debian.cmake)
