# A small front for CMake. Each target first installs the packages that it lacks, and says so.
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

# $(call build,FOLDER,CMAKE-OPTIONS)
build = cmake -S . -B $(1) --log-level=WARNING $(2) $(CMAKE_FLAGS) && cmake --build $(1) -j $(JOBS)

.PHONY: all demo static bench-symbol-tables test proof test-viewers install package check-package lint format clean

all:
	@scripts/install-packages build
	@$(call build,build)

demo: all
	build/unspool report --sysroot examples/board examples/cards.data

static:
	@scripts/install-packages cross
	@scripts/cross-build recorder

bench-symbol-tables: all
	@bench/symbol_tables.py build/unspool

test:
	@scripts/install-packages build test
	@$(call build,build/sanitized,-DUNSPOOL_TESTS=ON -DUNSPOOL_SANITIZE="address$(comma)undefined")
	@scripts/run-tests build/sanitized -j $(JOBS)

proof:
	@scripts/install-packages build test
	@$(call build,build/proof,-DUNSPOOL_TESTS=ON)
	@UNSPOOL_BUILD=build/proof tests/proof/prove.py

test-viewers: all
	@scripts/install-packages test viewers
	@scripts/test-viewers

install: all
	cmake --install build $(if $(PREFIX),--prefix $(PREFIX))

package: all
	@scripts/install-packages package
	cd build && cpack

check-package:
	@scripts/install-packages build test package
	@scripts/check-package

lint:
	@scripts/install-packages build test lint
	@scripts/lint

format:
	@scripts/lint --fix

clean:
	rm -rf build

comma := ,
