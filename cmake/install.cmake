# `cmake --install`: the libraries, the header, gdbscan, and what find_package(shoal) reads.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/shoal)
configure_file(cmake/shoal-config.cmake.in shoal-config.cmake @ONLY)
write_basic_package_version_file(shoal-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS shoal shoal_static EXPORT shoal-targets)
install(TARGETS gdbscan)
install(FILES include/shoal.h TYPE INCLUDE)
if(SHOAL_HAS_MPI)
  install(TARGETS shoal_mpi EXPORT shoal-targets)
  install(TARGETS shoal-mpi)
  install(FILES include/shoal_mpi.h TYPE INCLUDE)
endif()
install(EXPORT shoal-targets NAMESPACE shoal:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/shoal-config.cmake
              ${PROJECT_BINARY_DIR}/shoal-config-version.cmake DESTINATION ${package_dir})
