# What `cmake --install` writes. No file names the prefix, so the tree may be moved afterwards.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# The tarball keeps its libraries there. Unlike a RUNPATH, an RPATH serves what they need in turn.
file(RELATIVE_PATH lib_from_bin ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(pevkit PROPERTIES INSTALL_RPATH $ORIGIN/${lib_from_bin}/pevkit/bundled)
set_target_properties(pevkit_shared PROPERTIES INSTALL_RPATH $ORIGIN/pevkit/bundled)
foreach(target pevkit pevkit_shared)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
  # Otherwise CMake pads the build tree's path with empty entries, which mean the current folder.
  set_target_properties(${target} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
endforeach()

install(TARGETS pevkit)
install(TARGETS pevkit_shared pevkit_static EXPORT pevkit
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pevkit)
install(EXPORT pevkit NAMESPACE pevkit:: FILE pevkitConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(pevkitConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/pevkitConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_pc_file ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN PEVKIT_LINKED_LIBRARIES " -l" private_libraries)
configure_file(cmake/pevkit.pc.in pevkit.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pevkit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
