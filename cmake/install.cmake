# `cmake --install`: the libraries, the header, gdbscan, and what find_package(shoal) and
# pkg-config read.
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

function(shoal_install_pc name)
  configure_file(cmake/${name}.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

file(RELATIVE_PATH pc_to_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
set(pc_private_libraries "-pthread -lm")
if(SHOAL_HAS_CUDA)
  string(PREPEND pc_private_libraries
         "-L${CUDAToolkit_LIBRARY_DIR} -lcudart_static -lstdc++ -ldl -lrt ")
endif()
shoal_install_pc(shoal)
if(SHOAL_HAS_MPI)
  list(TRANSFORM MPI_C_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE pc_mpi_includes)
  list(JOIN pc_mpi_includes " " pc_mpi_includes)
  list(JOIN MPI_C_LIBRARIES " " pc_mpi_libraries)
  shoal_install_pc(shoal_mpi)
endif()
