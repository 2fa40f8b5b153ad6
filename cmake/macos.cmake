# A toolchain file: builds for macOS on Arm from Linux. A Mac needs none.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_SYSTEM_VERSION 20) # macOS 11, the first on Arm
set(zig_target aarch64-macos.11.0)
include(${CMAKE_CURRENT_LIST_DIR}/zig.cmake)
# Linux lacks the tool that changes a run path on installation, so files get their final one at once.
set(CMAKE_INSTALL_NAME_TOOL install_name_tool CACHE FILEPATH "")
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
