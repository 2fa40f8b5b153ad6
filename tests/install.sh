#!/usr/bin/env bash
# `make test-install`: installs shoal in each way that a user can, outside the checkout, and uses it.
#
#   tests/install.sh [STEP...]    all four steps by default
#
#   wheel  a wheel as it is released, used without a GPU       needs nvcc
#   sdist  the source package, with the extra for MPI          needs the default MPI
#   git    pip install git+file://, of HEAD, with no nvcc      needs clang
#   cmake  cmake --install, then find_package and pkg-config,  needs clang, MPICH, pkg-config and
#          and FetchContent                                    Eigen
#
# Only the wheel is optimised and has CUDA, which take most of a build's time, and only it and the
# step git have every instruction set.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The Makefile narrows CUDAARCHS, and the others could lead to another shoal.
unset CUDAARCHS PYTHONPATH CMAKE_PREFIX_PATH PKG_CONFIG_PATH
export PIP_NO_COMPILE=0 # so pip spells --no-compile
export CUDA_VISIBLE_DEVICES=""
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}
# Open MPI must be told that it may run as root, and with more ranks than cores.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe

fail() {
    echo "install.sh: $*" >&2
    exit 1
}

# expect PATTERN COMMAND...: the command succeeds, and a line of its output matches.
expect() {
    local output
    output=$("${@:2}" 2>&1) || fail "'${*:2}' failed:"$'\n'"$output"
    grep -qE -- "$1" <<<"$output" || fail "'${*:2}' did not print '$1':"$'\n'"$output"
}

# expect_no PATTERN COMMAND...: the command succeeds, and no line of its output matches.
expect_no() {
    local output
    output=$("${@:2}" 2>&1) || fail "'${*:2}' failed:"$'\n'"$output"
    ! grep -E -- "$1" <<<"$output" || fail "'${*:2}' printed '$1'"
}

enter_new_venv() {
    "${PYTHON:-python3}" -m venv venv
    PATH=$PWD/venv/bin:$PATH
}

# Leaves every program on the path but nvcc, which may share its folder with the C compiler.
hide_nvcc() {
    local folder folders
    mkdir path
    IFS=: read -ra folders <<<"$PATH"
    for folder in "${folders[@]}"; do
        [[ ! -d $folder ]] || find "$folder/" -mindepth 1 -maxdepth 1 ! -type d ! -name nvcc \
            -exec cp -sn -t path {} + 2>/dev/null || true
    done
    export PATH=$PWD/path
    export CUDACXX=nvcc # or CMake would look beyond the path
}

use_the_package() {
    expect '^\[0, 0, 0, 1, 1, -1\]$' python -c 'import shoal
xy = [[0.0, 0], [0, 1], [1, 1], [8, 8], [8, 9], [30, 0]]
print(shoal.dbscan(xy, eps=1, min_samples=2).labels.tolist())'
    expect dbscan shoal --help
    printf '%s\n' x,y 0,0 0,1 1,1 8,8 8,9 30,0 >points.csv
    expect '2 clusters' shoal dbscan points.csv --eps 1 --min-samples 2 -o labelled.csv
    expect '^8,9,1\b' cat labelled.csv
}

# C and C++ programs take the library from the package, and run with no search path.
build_against_the_package() {
    local labels='^0 0 0 1 1 -1 $' flags
    read -ra flags < <(shoal info --cflags --libs)
    cc "$root/examples/dbscan.c" "${flags[@]}" -o with_flags
    expect "$labels" ./with_flags
    cmake -S "$root/examples/consumer" -B consumer -Dshoal_DIR="$(shoal info --cmake-dir)" >/dev/null
    cmake --build consumer >/dev/null
    expect "$labels" consumer/cpp_with_shoal
}

step_wheel() {
    enter_new_venv
    pip wheel -q --no-deps "$root"
    pip install -q shoal-*.whl
    use_the_package
    expect '^GPUs: +none' shoal info
    expect_no 'no CUDA support' shoal info

    build_against_the_package

    local module library
    module=$(python -c 'import shoal; print(shoal._native.__file__)')
    library=$(dirname "$module")/lib/libshoal.so.0
    expect_no 'NEEDED.*lib(cuda|mpi)' readelf -d "$module" "$library"
    expect '^1$' grep -c 'libshoal\.' <(python -m zipfile -l shoal-*.whl)
    expect_no '_native_mpi\..*so|shoal-mpi' python -m zipfile -l shoal-*.whl

    pip install -q nvidia-cuda-cuobjdump # not every toolkit has it
    PATH=$(dirname "$(find "$PWD/venv" -name cuobjdump -type f)"):$PATH
    for architecture in 75 80 90; do
        expect "sm_$architecture\.cubin" cuobjdump --list-elf "$library"
    done
    expect 'sm_90\.ptx' cuobjdump --list-ptx "$library"
}

step_sdist() {
    enter_new_venv
    pip install -q build
    expect 'Successfully built' python -m build --sdist --outdir . "$root"
    mkdir source
    tar -xzf shoal-*.tar.gz -C source --strip-components 1
    diff <(git -C "$root" ls-files -- . ':!.ci' ':!.github' | sort) \
        <(find source -type f ! -name PKG-INFO -printf '%P\n' | sort) ||
        fail "the source package lacks files that git tracks (<), or has others (>)"

    (cd source && pip install -q ".[mpi]" -C cmake.define.SHOAL_MPI=ON \
        -C cmake.define.SHOAL_CUDA=OFF -C cmake.define.SHOAL_ISAS=native -C cmake.build-type=Debug)
    use_the_package
    python -c 'import numpy; numpy.save("points.npy", [0.0, 1, 2, 8, 9, 30])'
    expect '6 points: 2 clusters' \
        mpiexec -n 2 shoal-mpi points.npy --eps 1 --min-samples 2 -o labels.npy
    expect '^20 haloes' mpiexec -n 2 python source/examples/halos_over_mpi.py
    build_against_the_package
    expect '^rank 0 of 2: 0 -1$' mpiexec -n 2 consumer/ranks
}

step_git() {
    hide_nvcc
    enter_new_venv
    # pip shows a build's output only with -v.
    CC=clang CXX=clang++ pip install -v "git+file://$root" -C cmake.define.SHOAL_WERROR=ON \
        -C cmake.build-type=Debug >pip.log 2>&1 || fail "pip failed:"$'\n'"$(<pip.log)"
    expect 'C compiler identification is Clang' cat pip.log
    expect 'no nvcc 12 or later was found' cat pip.log
    expect '^GPUs: +none: this build of shoal has no CUDA support' shoal info
    use_the_package
}

# After step_cmake's own build, and with its settings, so that ccache has every object.
fetch_content() {
    local settings=(-S "$root/examples/fetch_content" -DCMAKE_C_COMPILER=clang
        -DCMAKE_BUILD_TYPE=Debug -DSHOAL_WERROR=ON -DSHOAL_CUDA=OFF -DSHOAL_ISAS=native
        -DSHOAL_REPOSITORY="$root" -DSHOAL_COMMIT="$(git -C "$root" rev-parse HEAD)")
    cmake "${settings[@]}" -B fetched >/dev/null 2>&1 || fail "FetchContent could not take HEAD"
    # The clone has other paths than the cache knows, so the checkout stands in for it.
    cmake "${settings[@]}" -B fetched -DFETCHCONTENT_SOURCE_DIR_SHOAL="$root" >/dev/null
    cmake --build fetched >/dev/null
    expect '^\(0, 1, 5\) \(8, 8.5, 1\) $' fetched/centres
}

step_cmake() {
    export CCACHE_NOHASHDIR=1 # or debug information would tie each object to its build's folder
    expect 'Found MPI_C: .*mpich' cmake -S "$root" -B build -DCMAKE_C_COMPILER=clang \
        -DCMAKE_BUILD_TYPE=Debug -DSHOAL_WERROR=ON -DSHOAL_CUDA=OFF -DSHOAL_TESTS=ON \
        -DSHOAL_ISAS=native -DSHOAL_MPI=ON -DMPI_EXECUTABLE_SUFFIX=.mpich
    cmake --build build >/dev/null
    SHOAL_TEST_STRIDE=11 ctest --test-dir build -L mpi -LE cuda --no-tests=error --output-on-failure

    # What is installed must need neither its build nor its first place.
    cmake --install build --prefix "$PWD/first" >/dev/null
    mv first prefix
    rm -r build
    cp -r "$root/examples" .
    local labels='^0 0 0 1 1 -1 $' labels_of_ranks='^rank 0 of 2: 0 -1$' program

    # No MPI is named here: the package must lead to MPICH, whichever is the default.
    cmake -S examples/consumer -B consumer -DCMAKE_PREFIX_PATH="$PWD/prefix" >/dev/null
    cmake --build consumer >/dev/null
    for program in consumer/{c,cpp}_with_shoal; do
        expect "$labels" "$program"
        expect "$labels" "${program}_static"
        expect 'NEEDED.*libshoal\.so\.0' readelf -d "$program"
        expect_no 'NEEDED.*libshoal' readelf -d "${program}_static"
    done
    expect "$labels_of_ranks" mpiexec.mpich -n 2 consumer/ranks

    local libdir shared static with_mpi
    libdir=$(dirname "$(find "$PWD/prefix" -name libshoal.a)")
    export PKG_CONFIG_PATH=$libdir/pkgconfig LD_LIBRARY_PATH=$libdir
    read -ra shared < <(pkg-config --cflags --libs shoal)
    read -ra static < <(pkg-config --cflags --libs --static shoal)
    read -ra with_mpi < <(pkg-config --cflags --libs shoal_mpi)
    cc examples/dbscan.c "${shared[@]}" -o c_shared
    cc examples/dbscan.c -static "${static[@]}" -o c_static
    c++ -std=c++17 examples/consumer/dbscan.cpp "${shared[@]}" -o cpp_shared
    c++ -std=c++17 examples/consumer/dbscan.cpp -static "${static[@]}" -o cpp_static
    cc examples/consumer/ranks.c "${with_mpi[@]}" -o ranks
    for program in ./{c,cpp}_{shared,static}; do
        expect "$labels" "$program"
    done
    expect "$labels_of_ranks" mpiexec.mpich -n 2 ./ranks

    unset PKG_CONFIG_PATH LD_LIBRARY_PATH
    fetch_content
}

(($#)) || set -- wheel sdist git cmake
for step; do
    declare -F "step_$step" >/dev/null || fail "'$step' is none of wheel, sdist, git and cmake"
done
for step; do
    echo "install.sh: $step..."
    SECONDS=0
    cd "$(mktemp -d -p "$scratch")"
    ("step_$step")
    echo "install.sh: $step passed in $SECONDS s"
done
