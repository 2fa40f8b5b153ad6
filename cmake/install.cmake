# What is installed: the libraries, the headers, and what find_package(shoal) reads. A wheel has
# those inside its package. `cmake --install` adds the static library, the programs, and the files
# for pkg-config.
include(CMakePackageConfigHelpers)

set(libraries shoal)
set(headers include/shoal.h include/shoal.hpp)
if(SHOAL_HAS_MPI)
  list(APPEND libraries shoal_mpi)
  list(APPEND headers include/shoal_mpi.h)
endif()

if(SHOAL_IS_WHEEL)
  set(CMAKE_INSTALL_BINDIR shoal/bin)
  set(CMAKE_INSTALL_LIBDIR shoal/lib)
  set(CMAKE_INSTALL_INCLUDEDIR shoal/include)
  # A wheel would hold a copy for each symbolic link, so a library has only the name it loads by.
  set_property(TARGET ${libraries} PROPERTY VERSION)
  set(links NAMELINK_SKIP)
else()
  include(GNUInstallDirs)
  list(APPEND libraries shoal_static)
  set(links "")
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/shoal)
configure_file(cmake/shoal-config.cmake.in shoal-config.cmake @ONLY)
write_basic_package_version_file(shoal-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS ${libraries} EXPORT shoal-targets
        LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${links}
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${headers} TYPE INCLUDE)
install(EXPORT shoal-targets NAMESPACE shoal:: DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/shoal-config.cmake
              ${PROJECT_BINARY_DIR}/shoal-config-version.cmake DESTINATION ${package_dir})
if(SHOAL_IS_WHEEL)
  return()
endif()

foreach(program gdbscan shoal-mpi)
  if(PROJECT_IS_TOP_LEVEL AND TARGET ${program})
    install(TARGETS ${program})
  endif()
endforeach()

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
