# A unit names its program by its whole path, and the prefix is known only at the install.
function(reprise_install_unit name component)
    set(template ${CMAKE_CURRENT_SOURCE_DIR}/${name}.service.in)
    install(CODE "set(template [[${template}]])
                  include([[${CMAKE_CURRENT_SOURCE_DIR}/install_unit.cmake]])"
            COMPONENT ${component})
endfunction()

function(reprise_install_user name component)
    install(FILES ${name}.sysusers DESTINATION lib/sysusers.d RENAME ${name}.conf
            COMPONENT ${component})
endfunction()

if(REPRISE_COORDINATOR)
    reprise_install_unit(reprise-coordinator coordinator)
    reprise_install_unit(reprise-sync coordinator)
    install(FILES reprise-sync.timer DESTINATION lib/systemd/system COMPONENT coordinator)
    reprise_install_user(reprise coordinator)
endif()
reprise_install_unit(reprise-worker worker)
reprise_install_unit(reprise-clocks worker)
reprise_install_user(reprise-worker worker)

# Not into /etc/apparmor.d, since AppArmor 3 cannot read it. It belongs there only on a host that
# has /etc/apparmor.d/abi/4.0.
install(FILES ../apparmor/reprise-worker DESTINATION share/reprise/apparmor COMPONENT worker)
