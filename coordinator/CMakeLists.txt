# The pure rules link to neither libpq nor ZeroMQ.
reprise_library(rules evidence ranking schedule)
target_link_libraries(rules PUBLIC common)

reprise_library(coordinator store store/turn daemon)
reprise_use(coordinator libpq)
target_link_libraries(coordinator PUBLIC rules proto)

reprise_library(commands admin audit binding campaign catalog cli cli/commands cli/view environments
                export fetch local publish recovery sources sync)
reprise_use(commands libcurl)
file(GLOB source_files CONFIGURE_DEPENDS sources/*.json)
reprise_embed(commands sources ${source_files})
reprise_embed(commands publish ${CMAKE_CURRENT_SOURCE_DIR}/publish/publish.sql)
reprise_embed(commands installer ${CMAKE_CURRENT_SOURCE_DIR}/environments/Containerfile
              ${CMAKE_CURRENT_SOURCE_DIR}/environments/install)
target_link_libraries(commands PUBLIC coordinator intake)

file(GLOB_RECURSE migrations CONFIGURE_DEPENDS store/migrations/*.sql)
file(GLOB queries CONFIGURE_DEPENDS store/queries/*.sql)
reprise_embed(coordinator migrations ${migrations})
reprise_embed(coordinator queries ${queries})

# Each "-- name: x" line becomes SQL_X, so that the compiler catches a misspelt query.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${queries})
set(names "")
foreach(path ${queries})
    file(STRINGS ${path} lines REGEX "^-- name: ")
    list(TRANSFORM lines REPLACE "^-- name: (.*)" "    SQL_\\1,\n")
    list(TRANSFORM lines TOUPPER)
    string(APPEND names ${lines})
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/query_names.h
     CONTENT "#pragma once\nenum query {\n${names}    SQL_COUNT,\n};\n")

reprise_list_commands(cli/commands)

add_executable(reprise cli/main.c)
add_executable(reprise-coordinator daemon/main.c)
target_link_libraries(reprise commands)
target_link_libraries(reprise-coordinator coordinator)
# A turn frees thousands of small things that have long left the cache. glibc's allocator takes a
# fifth of the coordinator's time for that, and jemalloc a quarter as much. Sanitizers bring their own.
pkg_search_module(jemalloc QUIET IMPORTED_TARGET jemalloc>=5.3)
if(jemalloc_FOUND AND NOT REPRISE_SANITIZE AND NOT REPRISE_FUZZ)
    target_link_libraries(reprise-coordinator PkgConfig::jemalloc)
endif()
include(report/report.cmake OPTIONAL)
