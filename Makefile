PYTHON ?= python3
BIN := .venv/bin

.PHONY: install serve test test-floors lint benchmark openapi

install: .venv/installed

serve: install
	$(BIN)/featsieve serve

# The kernels are compiled first, so that the test processes do not each compile them.
test: .venv/installed-test .venv/generator/installed
	$(BIN)/python -c 'from featsieve.warmup import warm; warm()'
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# The tests with the lowest version of each dependency that pyproject.toml allows. It needs uv.
test-floors:
	uv venv --quiet --clear --python $(PYTHON) .venv/floors
	uv pip compile --quiet --resolution lowest-direct --extra lightgbm --extra stats pyproject.toml -o .venv/floors/lowest.txt
	uv pip install --quiet --python .venv/floors --constraint .venv/floors/lowest.txt --editable '.[test]'
	.venv/floors/bin/pytest $(TESTS)

lint: .venv/installed-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

benchmark: .venv/installed-benchmark
	$(BIN)/python -m benchmarks

openapi: install
	$(BIN)/python -m featsieve_service.openapi > openapi/openapi.json

# The generator of clients needs an older httpx than ours, so it has an environment of its own.
.venv/generator/installed: | $(BIN)/pip
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet openapi-python-client==0.29.1
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[lightgbm,stats]'
	touch $@

.venv/installed-test .venv/installed-benchmark: .venv/installed-%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[$*]'
	touch $@ .venv/installed
