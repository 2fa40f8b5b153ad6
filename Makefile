# The front door. Tools and packages go into .venv, and all that is built into build/.
PYTHON ?= python3
# With a GPU, CUDA is built for that one alone, which is several times quicker than for all.
# Without, `make test CUDA=ON` compiles it as for a release.
ifneq ($(shell nvidia-smi -L 2>/dev/null | grep ^GPU),)
CUDA ?= AUTO
export CUDAARCHS ?= native
endif
CUDA ?= OFF
ifneq ($(shell command -v ccache),)
export CMAKE_C_COMPILER_LAUNCHER ?= ccache
export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
export CMAKE_CUDA_COMPILER_LAUNCHER ?= ccache
endif

BIN := $(CURDIR)/.venv/bin
BUILD := build/main
JOBS := $(shell getconf _NPROCESSORS_ONLN)
# pip shows a build's progress only with -v.
PIP_BUILD := install -v --no-build-isolation --no-deps
WITH_TESTS := $(addprefix -Ccmake.define.SHOAL_,TESTS=ON MPI=AUTO ISAS=all)
FOR_DEMO := $(addprefix -Ccmake.define.SHOAL_,TESTS=OFF MPI=OFF ISAS=native) -Cbuild.targets=_native
IN_PLACE := -Ccmake.define.SHOAL_CUDA=$(CUDA) -Cbuild-dir=$(BUILD) -e .
IN_VENV := PATH="$(BIN):$$PATH"
# That PyTorch needs its own, newer C++ library.
WITH_TORCH = $(addprefix LD_PRELOAD=,$(wildcard $(CURDIR)/.venv/torch/lib/libstdc++.so.6))
C_FILES = $(shell find include src programs python tests/c bench examples \
	-name '*.[ch]' -o -name '*.[ch]pp' -o -name '*.cu' -o -name '*.cuh')
# Projects of their own, which the build's compilation database does not cover.
CONSUMER_FILES = $(wildcard examples/consumer/*.c examples/*/*.cpp)
# The database has no entry that finds Windows's headers, nor without CUDA one that finds CUDA's.
NOT_LINTED = $(CONSUMER_FILES) %_windows.c $(if $(filter OFF,$(CUDA)),examples/event_loop.c %/test_overlap.c)

.PHONY: build demo docs test test-gpu test-install test-aarch64 test-windows build-macos sanitize \
	lint format bench clean

.venv/for-building:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q --no-compile "pip>=23.1" cmake ninja scikit-build-core nanobind numpy duckdb pyarrow rich matplotlib
	touch $@

.venv/for-testing: .venv/for-building requirements-dev.txt
	$(BIN)/pip install -q -r requirements-dev.txt
	touch $@

# PyTorch for the CPU, which `make test` then uses. PyPI's build for Linux brings 4 GB of CUDA.
.venv/torch: | .venv/for-building
	micromamba create -qy -p $(CURDIR)/$@ -c conda-forge pytorch-cpu 'libblas=*=*openblas' \
		python=$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_python_version())')
	$(BIN)/python -c 'import sysconfig as s; own = s.get_path("purelib"); \
		print(own.replace("/.venv/", "/$@/"), file=open(own + "/torch.pth", "w"))'

build: .venv/for-building
	$(IN_VENV) pip $(PIP_BUILD) $(WITH_TESTS) $(IN_PLACE)

demo: .venv/for-building
	$(IN_VENV) pip $(PIP_BUILD) $(FOR_DEMO) $(IN_PLACE)
	$(BIN)/python examples/make_sample.py build/demo.csv
	$(BIN)/shoal dbscan build/demo.csv --eps 0.8 --min-samples 12 \
		-o build/demo-clusters.csv --plot build/demo.png
	@echo "The picture is build/demo.png, and the labelled table build/demo-clusters.csv."

# The manual as a site, in build/site. It compiles nothing, and fails on a broken link.
docs: .venv/for-testing
	$(BIN)/mkdocs build -f docs/site/mkdocs.yml

test: build .venv/for-testing
	$(BIN)/ctest --test-dir $(BUILD) -j $(JOBS) -LE cuda --output-on-failure
	@if $(BIN)/shoal info | grep '^GPUs: *none'; then echo "So the CUDA tests are left out."; \
	else $(BIN)/ctest --test-dir $(BUILD) -j $(JOBS) -L cuda --output-on-failure; fi
	@test -e $(BUILD)/shoal-mpi || echo "No MPI was found, so its tests are left out."
	$(WITH_TORCH) SHOAL_BUILD_DIR=$(BUILD) $(BIN)/pytest -q -n auto --maxprocesses 4

# Needs no network: it takes the build tools and the Python packages that $(PYTHON) has.
test-gpu:
	$(PYTHON) -m pip $(PIP_BUILD) -q $(WITH_TESTS) -Cbuild-dir=build/gpu -Ccmake.define.SHOAL_CUDA=ON \
		--no-index --upgrade --target build/gpu-site .
	PYTHON="$(PYTHON)" tests/on_gpu.sh build/gpu build/gpu-site

# STEPS chooses among wheel, sdist, git and cmake.
test-install:
	PYTHON="$(PYTHON)" tests/install.sh $(STEPS)

# Needs Debian's gcc-aarch64-linux-gnu and qemu-user. Emulation is slow, so it samples the cases.
# qemu 7 aborts when a forked child starts a thread, so the context suite runs without that test.
# The last run is on a core that has no dot product.
test-aarch64: .venv/for-building
	$(IN_VENV) cmake -S . -B build/aarch64 -G Ninja --toolchain cmake/aarch64.cmake \
		-DSHOAL_TESTS=ON -DSHOAL_CUDA=OFF -DSHOAL_WERROR=ON
	$(BIN)/cmake --build build/aarch64
	SHOAL_TEST_STRIDE=11 $(BIN)/ctest --test-dir build/aarch64 -j $(JOBS) -L cpu -E context \
		--output-on-failure
	grep -oP 'TEST\(\K\w+' tests/c/core/test_context.c | grep -v fork | \
		xargs -n 1 qemu-aarch64 -L /usr/aarch64-linux-gnu build/aarch64/tests/c/test_context cpu
	QEMU_CPU=cortex-a53 SHOAL_TEST_STRIDE=11 $(BIN)/ctest --test-dir build/aarch64 -j $(JOBS) \
		-R '(nearest|search)_cpu' --output-on-failure

# STEPS chooses among wheel, c and python.
test-windows:
	tests/windows.sh $(STEPS)

# Compiles and links everything, which only a Mac could run. The module takes this Python's headers.
build-macos: .venv/for-building
	$(BIN)/pip install -q -r requirements-cross.txt
	$(IN_VENV) cmake -S . -B build/macos -G Ninja --toolchain cmake/macos.cmake -DSKBUILD=ON \
		-DPython_EXECUTABLE=$(BIN)/python -Dnanobind_DIR=$$($(BIN)/python -m nanobind --cmake_dir) \
		-DSHOAL_TESTS=ON -DSHOAL_CUDA=OFF -DSHOAL_WERROR=ON
	$(BIN)/cmake --build build/macos

sanitize: .venv/for-building
	set -e; export $(IN_VENV); for kinds in address,undefined thread; do \
		dir=build/sanitize-$${kinds%,*}; \
		cmake -S . -B $$dir -G Ninja -DSHOAL_TESTS=ON -DSHOAL_CUDA=OFF -DSHOAL_WERROR=ON \
			-DSHOAL_ISAS=native -DCMAKE_BUILD_TYPE=RelWithDebInfo -DSHOAL_SANITIZE=$$kinds; \
		cmake --build $$dir; \
		ctest --test-dir $$dir -j $(JOBS) -L cpu --output-on-failure; \
	done

lint: build .venv/for-testing
	$(BIN)/cmake --build $(BUILD) --target headers
	$(BIN)/clang-format --dry-run --Werror $(C_FILES)
	printf '%s\n' $(filter-out $(NOT_LINTED),$(filter %.c %.cpp,$(C_FILES))) | \
		xargs -n 1 -P $(JOBS) $(BIN)/clang-tidy --quiet -p $(BUILD)
	$(BIN)/clang-tidy --quiet $(CONSUMER_FILES) -- -Iinclude $$(pkg-config --cflags mpi-c eigen3)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

format: .venv/for-testing
	$(BIN)/clang-format -i $(C_FILES)
	$(BIN)/ruff format

bench: build .venv/for-testing
	for peer in dbscan quitefastmst rustpix; do $(BIN)/pip install -q $$peer || echo "The peer $$peer has no build for this machine."; done
	$(BIN)/python bench/run.py --build $(BUILD) $(BENCH_ARGS)

clean:
	rm -rf build .venv
