# A small front for CMake. Each target first installs the packages that it lacks, and says so.
# docs/development.md describes the targets.
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory
SANITIZERS := address,undefined

need = scripts/install-packages
python = PYTHONPATH=tests python3 -B
# $(call build,FOLDER,CMAKE-OPTIONS)
build = cmake -S . -B $(1) --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF $(2) $(CMAKE_FLAGS) && \
	cmake --build $(1) -j $(JOBS)

.PHONY: all demo static install package clean format lint test test-threads test-system test-viewers \
	test-package test-names proof proof-record proof-real mutants peers tools bench bench-symbol-tables bench-names bench-page bench-diff \
	bench-memory bench-waits

all:
	@$(need) build
	@$(call build,build)

demo: all
	build/unspool report --sysroot examples/board examples/cards.data

static:
	@$(need) cross
	@scripts/cross-build recorder $(ARCHES)

# Where the recorders cannot be built, as without Debian's tools, the rest is still worth having.
install: all
	@$(MAKE) static || echo "Installing without the static recorders that are missing: --ssh needs them." >&2
	cmake --install build $(if $(PREFIX),--prefix $(PREFIX))

package: all static
	@$(need) package
	cd build && cpack

clean:
	rm -rf build

format:
	@$(need) lint
	@scripts/lint --fix

lint:
	@$(need) build test lint
	@scripts/lint

test:
	@$(need) build test
	@$(call build,build/sanitized,-DUNSPOOL_TESTS=ON -DUNSPOOL_SANITIZE=$(SANITIZERS))
	@scripts/run-tests build/sanitized -j $(JOBS)

test-threads:
	@$(need) build test
	@$(call build,build/threads,-DUNSPOOL_TESTS=ON -DUNSPOOL_SANITIZE=thread) --target unspool library_tool
	@scripts/run-tests build/threads -j $(JOBS) -R 'test_recorded|test_processes|test_jit_files|test_finding|library/test_recordings'

test-system: all
	@$(need) test cross guest package
	@$(python) tests/system/check_guests.py
	@$(python) tests/system/check_events.py
	@$(python) tests/system/check_ssh.py
	@$(python) tests/system/check_remedies.py
	@$(python) tests/system/check_waits.py
	@$(python) tests/system/check_cross_builds.py

test-viewers: all
	@$(need) test viewers
	@scripts/test-viewers

test-package:
	@$(need) build test package
	@scripts/check-package

# The test programs without sanitizers, for the checks that are too long for `make test`.
tools:
	@$(need) build test
	@$(call build,build/plain,-DUNSPOOL_TESTS=ON)

proof: tools
	@UNSPOOL_BUILD=build/plain tests/proof/prove.py

proof-record: tools
	@UNSPOOL_BUILD=build/plain tests/proof/prove.py --record

mutants:
	@$(need) build test
	@tests/mutants/run.py

proof-real: tools
	@$(need) real
	@cmake --build build/plain --target window_tracer
	@UNSPOOL_BUILD=build/plain tests/proof/real/prove.py

peers: all
	@$(need) test cross guest
	@tests/proof/peers.py

test-names: tools
	@UNSPOOL_BUILD=build/plain $(python) tests/symbol/agreement.py

bench: all
	@$(need) bench cross guest
	@bench/run.py

bench-symbol-tables: all
	@bench/symbol_tables.py build/unspool

bench-memory: all
	@bench/memory.py build/unspool
	@bench/growth.py build/unspool

bench-diff: all
	@bench/diff_calibration.py build/unspool

bench-waits: all
	@bench/waits.py build

bench-page: all
	@$(need) test viewers
	@bench/flamegraph_memory.py build/unspool
	@bench/page_in_browser.py build/unspool

bench-names: tools
	@UNSPOOL_BUILD=build/plain $(python) tests/symbol/scaling.py
