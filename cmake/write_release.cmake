# Writes release.c, and for CPack package_version.cmake, into `output` from the tree `source`.
cmake_minimum_required(VERSION 3.22)

# `git archive` fills this file in. Without .git here, git would answer for a repository around us.
file(READ ${source}/cmake/archived_commit answer)
set(differs 0)
if(EXISTS ${source}/.git)
    execute_process(COMMAND git -C ${source} log -1 --no-show-signature "--format=%H %ct"
                    OUTPUT_VARIABLE answer ERROR_QUIET)
    execute_process(COMMAND git -C ${source} --no-optional-locks status --porcelain -uno
                    OUTPUT_VARIABLE changes ERROR_QUIET)
    string(LENGTH "${changes}" differs)
endif()

set(commit NULL)
set(package_version ${version})
if(answer MATCHES "^([0-9a-f]+) ([0-9]+)")
    string(SUBSTRING ${CMAKE_MATCH_1} 0 12 digits)
    set(ENV{SOURCE_DATE_EPOCH} ${CMAKE_MATCH_2})
    if(differs)
        string(APPEND digits -dirty)
    endif()
    set(commit "\"${digits}\"")
    # With the commit's time first, apt takes a later commit as an upgrade.
    string(TIMESTAMP time %Y%m%d%H%M%S UTC)
    string(REPLACE - . package_version "${version}+${time}.g${digits}")
endif()

file(STRINGS ${source}/proto/message.h protocol REGEX "^ *PROTOCOL_VERSION = [0-9]+")
string(REGEX MATCH "[0-9]+" protocol "${protocol}")
set(migrations ${source}/coordinator/store/migrations)
file(GLOB_RECURSE parts RELATIVE ${migrations} ${migrations}/*.sql)
list(TRANSFORM parts REPLACE ".*/" "")
list(SORT parts)
list(POP_BACK parts last)
string(REGEX MATCH "[1-9][0-9]*" schema "${last}")
if(NOT protocol OR NOT schema)
    message(FATAL_ERROR "Cannot read PROTOCOL_VERSION, or the number of the last migration.")
endif()

file(CONFIGURE OUTPUT ${output}/release.c CONTENT "#include \"common/cli/release.h\"
const struct release release_built = {${commit}, ${protocol}, ${schema}};
")
file(CONFIGURE OUTPUT ${output}/package_version.cmake
     CONTENT "set(CPACK_PACKAGE_VERSION ${package_version})\n")
