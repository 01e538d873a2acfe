reprise_library(common base cli device json manifest package profile rerun terminal textfile)
target_sources(common PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/service/loop.c)
file(GLOB profiles CONFIGURE_DEPENDS profile/*.json)
reprise_embed(common profiles ${profiles})
reprise_use(common jansson yaml-0.1 libcrypto libsodium libzstd)
target_link_libraries(common PUBLIC m)

# Only the daemons need these libraries.
add_library(service STATIC service/exporter.c service/metrics.c service/notifier.c)
reprise_use(service libmicrohttpd libsystemd)
target_link_libraries(service PUBLIC common)
