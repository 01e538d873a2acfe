# The front lies in lib/reprise/front: its modules, and the trial as a library for ctypes.
set(front ${PROJECT_BINARY_DIR}/lib/reprise/front)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(front MODULE ${sources})
set_target_properties(front PROPERTIES OUTPUT_NAME reprise-trial LIBRARY_OUTPUT_DIRECTORY ${front}
                                       C_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/..")
target_link_options(front PRIVATE
    LINKER:-z,relro,-z,now,-z,defs,--exclude-libs,ALL,--as-needed,--disable-new-dtags)

if(NOT REPRISE_SANITIZE)
    set_target_properties(common timing trial PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_link_libraries(front PRIVATE trial)
else()
    # A plain Python cannot load sanitized code, so the libraries are compiled once more.
    set(plain_sources "")
    foreach(library trial timing common)
        get_target_property(library_sources ${library} SOURCES)
        list(APPEND plain_sources ${library_sources})
    endforeach()
    list(FILTER plain_sources EXCLUDE REGEX "/common/(service|rerun/(bundle|envelope))")
    set(generated ${plain_sources})
    list(FILTER generated INCLUDE REGEX "/generated/embedded/")
    set_source_files_properties(${generated} PROPERTIES GENERATED ON)
    set_source_files_properties(../timing/host/loops.c PROPERTIES COMPILE_OPTIONS -O3)

    add_library(plain_trial STATIC ${plain_sources})
    add_dependencies(plain_trial trial)
    set_target_properties(plain_trial PROPERTIES POSITION_INDEPENDENT_CODE ON)
    target_compile_definitions(plain_trial PRIVATE $<TARGET_PROPERTY:timing,COMPILE_DEFINITIONS>)
    target_include_directories(plain_trial SYSTEM PRIVATE ${CUDA_INCLUDES})
    target_compile_options(plain_trial PUBLIC -fno-sanitize=all)
    target_link_options(plain_trial PUBLIC -fno-sanitize=all)
    get_target_property(needs common LINK_LIBRARIES)
    find_package(Threads REQUIRED)
    target_link_libraries(plain_trial PUBLIC ${needs} Threads::Threads ${CMAKE_DL_LIBS})
    target_link_libraries(front PRIVATE plain_trial)
endif()

file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py)
foreach(module ${modules})
    configure_file(${module} ${front}/${module} COPYONLY)
endforeach()

# Whoever builds the trial program gets the other front too.
add_dependencies(reprise-trial front)
