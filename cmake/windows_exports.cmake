# The DLL exports what shoal.h marks with SHOAL_API. With __declspec(dllexport) instead, whatever
# links the static library would export those names too, since both are made of the same objects.
set(header ${PROJECT_SOURCE_DIR}/include/shoal.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${header})
file(READ ${header} declarations)
string(REGEX MATCHALL "\nSHOAL_API [^(]*" names "${declarations}")
list(TRANSFORM names REPLACE ".*[ *\n](shoal_[a-z0-9_]+)$" "\\1")
list(JOIN names "\n" names)
file(CONFIGURE OUTPUT shoal.def CONTENT "EXPORTS\n${names}\n")
target_sources(shoal PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/shoal.def)
