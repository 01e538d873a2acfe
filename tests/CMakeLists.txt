# Each unit/**/NAME_test.c is one cmocka program, and one test for ctest.
pkg_check_modules(cmocka REQUIRED IMPORTED_TARGET cmocka)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

file(GLOB support_sources CONFIGURE_DEPENDS unit/support/*.c)
add_library(test_support STATIC ${support_sources})
target_compile_definitions(test_support PUBLIC REPRISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test_support PUBLIC common PkgConfig::cmocka)

set(libraries test_support)
foreach(library worker trial timing rules proto common)
    if(TARGET ${library})
        list(APPEND libraries ${library})
    endif()
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} unit/*_test.c)
if(NOT TARGET rules)
    list(FILTER sources EXCLUDE REGEX "^unit/coordinator/")
endif()
foreach(source ${sources})
    # unit/common/text_test.c becomes common_text_test.
    string(REGEX REPLACE "^unit/(.*)\\.c$" "\\1" name ${source})
    string(REPLACE "/" "_" name ${name})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE ${libraries})
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 120)
endforeach()

if(TARGET rules)
    foreach(part levels ranks votes)
        file(GLOB sources CONFIGURE_DEPENDS sim/${part}/*.c)
        add_executable(sim_${part} ${sources} sim/noise.c)
        target_link_libraries(sim_${part} PRIVATE test_support rules)
        add_test(NAME sim_${part} COMMAND sim_${part})
        set_tests_properties(sim_${part} PROPERTIES TIMEOUT 300)
    endforeach()
    add_subdirectory(sim/delivery)
endif()

if(TARGET commands)
    add_executable(rules_oracle rules/oracle.c)
    target_link_libraries(rules_oracle PRIVATE commands)
endif()

add_executable(sources_pack sources/pack.c)
target_link_libraries(sources_pack PRIVATE common)

add_subdirectory(bench)

if(HAVE_CUDA)
    add_subdirectory(standin)
endif()
