reprise_library(intake .)
reprise_use(intake libzstd zlib libxml-2.0)
target_link_libraries(intake PUBLIC common)
