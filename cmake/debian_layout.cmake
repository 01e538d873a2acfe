# Runs in CPack, on the staged files: what Debian wants otherwise than a plain install has it.
file(GLOB prefixes ${CPACK_TEMPORARY_DIRECTORY}/*/usr)
foreach(prefix ${prefixes})
    file(GLOB pages ${prefix}/share/man/man1/*.1)
    execute_process(COMMAND gzip -9n ${pages} COMMAND_ERROR_IS_FATAL ANY)
    # Debian's zsh looks in site-functions only under /usr/local.
    file(RENAME ${prefix}/share/zsh/site-functions ${prefix}/share/zsh/vendor-completions)
endforeach()
