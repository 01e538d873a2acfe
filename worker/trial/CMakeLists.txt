add_subdirectory(../timing timing)

reprise_library(trial . check)
target_link_libraries(trial PUBLIC timing)

add_subdirectory(../native native)
add_subdirectory(../python python)
