# Runs during an install: writes the unit of `template` for the prefix in force.
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
get_filename_component(unit "${template}" NAME_WLE)
set(path "${prefix}/lib/systemd/system/${unit}")

# CPack stages a package by putting a folder of its own before the prefix.
string(REGEX REPLACE "^.*/_CPack_Packages/.*(/usr|/usr/local)$" "\\1" prefix "${prefix}")
string(REGEX REPLACE "/$" "" prefix "${prefix}")
string(REPLACE "%" "%%" bindir "${prefix}/bin")

message(STATUS "Installing: $ENV{DESTDIR}${path}")
configure_file("${template}" "$ENV{DESTDIR}${path}" @ONLY NO_SOURCE_PERMISSIONS)
list(APPEND CMAKE_INSTALL_MANIFEST_FILES "${path}")
