# The doubles come before the product's libraries, so the linker takes from those only the rest.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(sim_world OBJECT ${sources})
target_link_libraries(sim_world PUBLIC coordinator test_support)
target_link_options(sim_world INTERFACE -Wl,--wrap=slot_decode,--wrap=nonce_make)

add_executable(sim_delivery)
target_link_libraries(sim_delivery PRIVATE sim_world)
add_test(NAME sim_delivery COMMAND sim_delivery)
set_tests_properties(sim_delivery PROPERTIES TIMEOUT 300)

# A copy of one of the product's files with one edit, which the simulation must catch.
function(sim_mutant name file before after failure)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${file})
    file(READ ${PROJECT_SOURCE_DIR}/${file} source)
    string(REPLACE "${before}" "${after}" mutant "${source}")
    if(mutant STREQUAL source)
        add_test(NAME sim_mutant_${name}
                 COMMAND sh -c "echo 'The mutation ${name} no longer applies to ${file}.' && false")
        return()
    endif()
    file(GENERATE OUTPUT ${name}.c CONTENT "${mutant}")
    add_executable(sim_mutant_${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
    set_target_properties(sim_mutant_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
    target_link_libraries(sim_mutant_${name} PRIVATE sim_world)
    add_test(NAME sim_mutant_${name} COMMAND sim_mutant_${name} --expect "${failure}")
    set_tests_properties(sim_mutant_${name} PROPERTIES TIMEOUT 300)
endfunction()

sim_mutant(no_fence coordinator/daemon/leader.c
           "SQL_LEADER_FENCE" "SQL_LEADER_LOOK"
           "two leaders wrote")
sim_mutant(early_ack coordinator/daemon/reception.c
           "*LIST_ADD(&turn->submissions) = submission;"
           "*LIST_ADD(&turn->submissions) = submission;
            peers_tell(&reception->peers, worker,
                       (struct message){MESSAGE_ACK, .attempt = chunk->attempt});"
           "acknowledged and not stored")
