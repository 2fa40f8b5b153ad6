#!/usr/bin/env bash
# `make test-windows`: cross-builds the library, gdbscan and a wheel for Windows, and tests them
# under Wine. It needs Debian's wine and wine64, and micromamba. All goes into build/windows.
#
#   tests/windows.sh [STEP...]    all three steps by default
#
#   wheel   builds everything, and leaves the wheel in build/windows/dist
#   c       the C suite
#   python  installs the wheel in Python for Windows, and runs pytest there
#
# SHOAL_ISAS=native builds one instruction set, and PYTEST_ADDOPTS chooses among the Python tests.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/build/windows
host=$work/host     # CMake wants a Python that it can run, of the target's version
target=$work/python # Python for Windows
version=3.12        # the first whose stable ABI nanobind can use

export PATH=$host/bin:$PATH WINEPREFIX=$work/wine WINEDEBUG=-all LC_ALL=C.UTF-8
# Python brings Microsoft's own C library, of which Wine's lacks functions that NumPy calls.
export WINEDLLOVERRIDES="ucrtbase=n,b"

set_up() {
    rm -rf "$work"
    micromamba create -qy -p "$host" -c conda-forge python=$version pip
    pip install -q --no-compile cmake ninja scikit-build-core nanobind -r requirements-cross.txt
    micromamba create -qy -p "$target" -c conda-forge --platform win-64 python=$version
    rm -rf "${target:?}/lib" # micromamba's guess for pip; to Windows it would be the same as Lib
    # pip reads markers as Linux, so colorama and tzdata must be named.
    grep -vE '^(clang|mypy|ruff|mkdocs|mpi4py|jax|dask)' requirements-dev.txt |
        pip install -q --no-compile --platform win_amd64 --only-binary :all: -r /dev/stdin \
            --target "$target/Lib/site-packages" pip duckdb pyarrow rich matplotlib colorama tzdata
    # Python does without this module, whose queries crash Wine 8.
    rm "$target/DLLs/_wmi.pyd"
    (cd "$target" && python -m ziglang cc -target x86_64-windows-gnu -O3 -shared \
        "$OLDPWD/tests/wine_random.c" -o bcryptprimitives.dll)
    wine winecfg -v win10
    touch "$work/ready"
}

step_wheel() {
    rm -rf "$work/dist"
    pip wheel -v --no-build-isolation --no-deps -w "$work/dist" . -Cbuild-dir="$work/build" \
        -Ccmake.args=--toolchain="$PWD/cmake/windows.cmake" -Cwheel.tags=cp312-abi3-win_amd64 \
        -Ccmake.define.SHOAL_{CUDA=OFF,TESTS=ON,WERROR=ON,ISAS="${SHOAL_ISAS:-all}"} \
        -Ccmake.define.{SKBUILD_SOSABI=,Python_INCLUDE_DIR="$target/include"} \
        -Ccmake.define.Python_LIBRARY="$target/libs/python${version/./}.lib" \
        -Ccmake.define.Python_SABI_LIBRARY="$target/libs/python3.lib"
}

step_c() {
    ctest --test-dir "$work/build" -LE cuda --output-on-failure
}

# Python under Wine cannot start unless its three streams are pipes or terminals.
windows_python() {
    true | wine "$target/python.exe" "$@" 2>&1 | cat
}

step_python() {
    windows_python -m pip install -q --no-index --no-deps --force-reinstall "$work"/dist/*.whl
    SHOAL_BUILD_DIR=build/windows/build windows_python -m pytest -q
}

[[ -e $work/ready ]] || set_up
(($#)) || set -- wheel c python
for step; do
    "step_$step"
done
