# A thin front for CMake. Each target first installs the Debian packages that it lacks, from the
# lists in scripts/packages/. docs/testing.md describes the variables.

WERROR ?= OFF

# $(call configure,FOLDER,OPTIONS)
configure = cmake -S . -B $(1) -G Ninja -DPEVKIT_WERROR=$(WERROR) $(2) >/dev/null

.PHONY: all demo test test-build test-sanitize test-threads test-guests test-papi fuzz lint bench package clean
.NOTPARALLEL:
.SILENT:

all:
	scripts/install-packages build
	$(call configure,build,-DPEVKIT_TESTS=OFF)
	cmake --build build

demo:
	scripts/install-packages build demo
	$(MAKE) all
	scripts/demo

test-build:
	scripts/install-packages build test
	$(call configure,build,-DPEVKIT_TESTS=ON)
	cmake --build build

test: test-build
	scripts/run-tests build '$(TESTS)'

SANITIZE = -DPEVKIT_SANITIZE=address,undefined -DCMAKE_BUILD_TYPE=Quick

test-sanitize:
	scripts/install-packages build test
	$(call configure,build/sanitize,-DPEVKIT_TESTS=ON $(SANITIZE))
	cmake --build build/sanitize
	scripts/run-tests build/sanitize '$(TESTS)'

# The programs that use the library's threads, and no workload or command.
THREAD_TESTS = base.shared_log faults.library session.spill symbol.kernel

test-threads:
	scripts/install-packages build test
	$(call configure,build/threads,-DPEVKIT_TESTS=ON -DPEVKIT_SANITIZE=thread -DCMAKE_BUILD_TYPE=Bare)
	cmake --build build/threads --target $(THREAD_TESTS)
	scripts/run-tests build/threads '$(subst $() ,|,$(THREAD_TESTS))'

test-guests:
	scripts/install-packages build test guests
	WERROR=$(WERROR) scripts/guest test $(GUESTS)

FUZZ_SECONDS ?= 600
FUZZ = -DCMAKE_C_COMPILER=clang -DPEVKIT_SANITIZE=address,undefined,fuzzer-no-link

fuzz:
	scripts/install-packages build test fuzz
	$(call configure,build/fuzz,-DPEVKIT_TESTS=ON -DCMAKE_BUILD_TYPE=Quick $(FUZZ))
	cmake --build build/fuzz --target fuzzer
	tests/fuzz/run build/fuzz $(FUZZ_SECONDS) $(TARGETS)

test-papi: test-build
	scripts/install-packages guests
	tests/papi/compare-examples $(TESTS)

lint:
	scripts/install-packages build test lint
	$(call configure,build/lint,-DPEVKIT_TESTS=ON)
	scripts/lint $(FILES)

bench:
	scripts/install-packages build bench
	$(MAKE) all
	bench/run $(if $(SMALL),--small) $(ROWS)

package: all
	scripts/package build

clean:
	rm -rf build
