# Man pages and shell completions: the commands' from their option tables, the calls' from the headers.

set(manual ${PROJECT_BINARY_DIR}/manual)
file(GLOB public_headers CONFIGURE_DEPENDS include/pevkit/*.h)

add_custom_command(
  OUTPUT ${manual}/man3/libpevkit.3
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}/man3
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}/man3
  COMMAND awk -v folder=${manual}/man3 -v version=${PROJECT_VERSION}
          -f ${PROJECT_SOURCE_DIR}/cmake/api_man_pages.awk ${PROJECT_SOURCE_DIR}/include/pevkit.h
          ${public_headers}
  DEPENDS cmake/api_man_pages.awk include/pevkit.h ${public_headers}
  COMMENT "Writing the library's man pages" VERBATIM)
add_custom_command(
  OUTPUT ${manual}/man1/pevkit.1
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${manual}/man1
  COMMAND ${CMAKE_COMMAND} -E make_directory ${manual}/man1
  COMMAND pevkit help --write-manual ${manual}/man1
  DEPENDS pevkit
  COMMENT "Writing the commands' man pages and completions" VERBATIM)
add_custom_target(pevkit_manual ALL DEPENDS ${manual}/man3/libpevkit.3 ${manual}/man1/pevkit.1)

install(DIRECTORY ${manual}/ TYPE MAN FILES_MATCHING PATTERN "*.[13]")
install(FILES ${manual}/man1/pevkit.bash RENAME pevkit
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${manual}/man1/_pevkit DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
