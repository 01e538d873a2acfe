# Writes the man page `output`: `template`, with what `program` says of its commands and options.
cmake_minimum_required(VERSION 3.22)
execute_process(COMMAND ${program} --manual OUTPUT_VARIABLE REFERENCE
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
file(READ ${template} page)
string(CONFIGURE "${page}" page @ONLY)
file(WRITE ${output} "${page}")
