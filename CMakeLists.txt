cmake_minimum_required(VERSION 3.22)
project(reprise VERSION 0.1.0 LANGUAGES C)

set(REPRISE_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO, ON (required) or OFF")
option(REPRISE_COORDINATOR "Build reprise and reprise-coordinator, which need libpq" ON)
option(REPRISE_SANITIZE "Build with ASan and UBSan" OFF)
option(REPRISE_TESTS "Build the unit tests, and treat warnings as errors" OFF)
option(REPRISE_FUZZ "Build the fuzz targets with libFuzzer, which needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# A search path that is rewritten at the install is padded with empty entries, and for the loader
# those are the working folder. So there is one path, for the build, the tarball and an install.
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)

# Assertions stay on in every kind of build.
add_compile_options(-UNDEBUG -Wall -Wextra -Wconversion -Wshadow -Wvla -Wformat=2
                    -Wno-missing-field-initializers)
# An assertion names its file without the path of the checkout.
add_compile_options(-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
# Nor does the debugging information, unless it is for the tests.
if(NOT REPRISE_TESTS)
    add_compile_options(-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=.
                        -fdebug-prefix-map=${PROJECT_BINARY_DIR}=.)
endif()
add_compile_definitions(_GNU_SOURCE REPRISE_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
if(REPRISE_TESTS)
    add_compile_options(-Werror)
endif()
if(REPRISE_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()
if(REPRISE_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(PkgConfig REQUIRED)
include(cmake/sources.cmake)
include(cmake/cuda.cmake)

add_subdirectory(common)
add_subdirectory(proto)
add_subdirectory(worker)
include(cmake/tarball.cmake)
# Only `reprise` imports files, so a GPU host needs none of the libraries for that.
if(REPRISE_COORDINATOR OR REPRISE_TESTS OR REPRISE_FUZZ)
    add_subdirectory(coordinator/import)
endif()
if(REPRISE_COORDINATOR)
    add_subdirectory(coordinator)
endif()
include(cmake/release.cmake)
include(cmake/install.cmake)
if(REPRISE_TESTS)
    enable_testing()
    add_subdirectory(tests)
    target_link_libraries(test_support PUBLIC intake)
endif()
if(REPRISE_TESTS OR REPRISE_FUZZ)
    add_subdirectory(tests/fuzz)
endif()
