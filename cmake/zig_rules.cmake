# zig's archiver is a subcommand, which CMAKE_AR cannot name.
foreach(language C CXX)
  set(CMAKE_${language}_CREATE_STATIC_LIBRARY "<CMAKE_COMMAND> -E rm -f <TARGET>"
                                              "<CMAKE_AR> ar qcs <TARGET> <OBJECTS>")
endforeach()

# Its linker makes no bundles, but macOS loads a library as a module too.
if(APPLE)
  set(CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -shared)
endif()
