PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

# An editable install rebuilds on import, and looks for ninja and Cython on PATH.
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: demo docs images test test-sklearn sanitize lint bench bench-jobs bench-kernels

demo: $(INSTALLED)
	mkdir -p build/demo
	cd build/demo && $(CURDIR)/$(BIN)/python $(CURDIR)/examples/diabetes.py
	@printf '\nThe plot is in build/demo/diabetes.png\n'

# The API reference. The last two modules hold what results inherit and contain.
docs: $(INSTALLED)
	PDOC_ALLOW_EXEC=1 $(BIN)/python -m pdoc --docformat markdown --output-directory build/docs \
		fastreg fastreg.sklearn fastreg.results.linear fastreg.results.validation

# The examples' pictures for the docs. A palette keeps them small.
images: $(INSTALLED)
	cd docs/images && for example in ../../examples/*.py; do python $$example || exit; done
	python -c "import sys; from PIL import Image; \
		[Image.open(f).quantize().save(f, optimize=True) for f in sys.argv[1:]]" docs/images/*.png

test: $(INSTALLED)
	$(TEST_ENV) $(BIN)/python -m pytest $(ARGS)

# scikit-learn's own tests of its linear models, with fastreg.sklearn in their place.
test-sklearn: $(INSTALLED)
	$(BIN)/python tests/sklearn_adapters/upstream.py $(ARGS)

# The tests on a build of their own, with bounds checks and GCC's address and undefined-behaviour
# sanitizers. Python is not built with them, so their runtime is preloaded, and C++'s with it for
# SciPy's exceptions. A report ends the process, so pytest must not capture stderr's descriptor.
SANITIZED := build/sanitize
SANITIZER_BUILD := -Cbuild-dir=$(SANITIZED)/objects $(addprefix -Csetup-args=, \
	-Dboundscheck=true -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1 -Ddebug=true)
SANITIZER_ENV = PYTHONMALLOC=malloc \
	LD_PRELOAD="$(foreach name,libasan.so libstdc++.so.6,$(shell $(CC) -print-file-name=$(name)))" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
	UBSAN_OPTIONS=halt_on_error=1:print_stacktrace=1

sanitize:
	$(MAKE) test VENV=$(SANITIZED)/venv BUILD_OPTIONS='$(SANITIZER_BUILD)' \
		TEST_ENV='$(SANITIZER_ENV)' ARGS='--capture=sys $(ARGS)'

# Any target on the newest Python, as in `make test-newest`. The newest releases of the libraries
# do not install on the oldest.
NEWEST_VERSION ?= 3.15
NEWEST := build/python$(NEWEST_VERSION)
NEWEST_PYTHON := $(NEWEST)/conda/bin/python

%-newest: $(NEWEST_PYTHON)
	$(MAKE) $* PYTHON=$< VENV=$(NEWEST)/venv BUILD_OPTIONS=-Cbuild-dir=$(NEWEST)/objects

$(NEWEST_PYTHON):
	micromamba create --yes --quiet --prefix $(CURDIR)/$(NEWEST)/conda \
		--override-channels --channel conda-forge python=$(NEWEST_VERSION)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/cython-lint $$(find fastreg -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
	$(BIN)/mypy fastreg

bench: $(INSTALLED)
	$(BIN)/python -m bench.race $(ARGS)

bench-jobs: $(INSTALLED)
	$(BIN)/python -m bench.jobs $(ARGS)

bench-kernels: $(INSTALLED)
	$(BIN)/python -m pytest bench/test_kernels.py --benchmark-columns=min,median,rounds $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# No build isolation, because those rebuilds need the build tools to stay where they were.
$(INSTALLED): pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet "meson-python>=0.18" ninja "Cython>=3.1" "scipy>=1.13"
	$(BIN)/python -m pip install --quiet --no-build-isolation $(BUILD_OPTIONS) -e ".[dev]"
	touch $@
