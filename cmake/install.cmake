# What `cmake --install` writes. No file names the prefix, so the tree may be moved afterwards.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS pevkit)
install(TARGETS pevkit_shared pevkit_static EXPORT pevkit
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pevkit)
install(EXPORT pevkit NAMESPACE pevkit:: FILE pevkitConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(pevkitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pevkitConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_pc_file ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN PEVKIT_LINKED_LIBRARIES " -l" private_libraries)
configure_file(cmake/pevkit.pc.in pevkit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pevkit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
