PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
IS_THAT_VERSION := --version 2>&1 | grep -qF "Python $(PYTHON_VERSION)."
BIN := .venv/bin
TYPESCRIPT := client/typescript
NPM := npm --prefix $(TYPESCRIPT)
GENERATE_TYPES := $(BIN)/python -m tests.support.openapi | $(NPM) run --silent types

.PHONY: demo serve test check check-typescript types pack lock

demo: .venv/product-ready
	$(BIN)/slowwave demo

serve: .venv/product-ready
	$(BIN)/slowwave serve

test: .venv/ready $(TYPESCRIPT)/node_modules/ready
	$(BIN)/python -m tests.support.fetch
	$(BIN)/pytest -n 2 --dist loadfile

check: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-typescript: $(TYPESCRIPT)/node_modules/ready
	$(NPM) run --silent check
	@$(GENERATE_TYPES) | diff -u $(TYPESCRIPT)/src/schema.ts - \
		|| { echo "The TypeScript client's types are out of date: run make types"; exit 1; }

types: $(TYPESCRIPT)/node_modules/ready
	$(GENERATE_TYPES) > $(TYPESCRIPT)/src/schema.ts

pack: $(TYPESCRIPT)/node_modules/ready
	mkdir -p dist
	$(NPM) pack ./$(TYPESCRIPT) --pack-destination dist

lock: .venv/ready
	$(BIN)/uv pip compile -q pyproject.toml --group dev --universal --upgrade \
		--python-version $(PYTHON_VERSION) --no-header --no-annotate -o requirements.lock

# The whole lock file adds the checks' tools, and every framework that the tests drive.
.venv/ready: FOR_DEVELOPMENT := --requirement requirements.lock
.venv/ready .venv/product-ready: requirements.lock pyproject.toml .python-version
	@$(PYTHON) $(IS_THAT_VERSION) \
		|| { echo "Python $(PYTHON_VERSION) is needed: install it, or make PYTHON=..."; exit 1; }
	@echo "Installing the pinned dependencies into .venv"
	@$(BIN)/python $(IS_THAT_VERSION) || $(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --constraint requirements.lock uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --editable . $(FOR_DEVELOPMENT) \
		--constraint requirements.lock --build-constraint requirements.lock
	@touch $@ .venv/product-ready

$(TYPESCRIPT)/node_modules/ready: $(TYPESCRIPT)/package-lock.json | .venv/ready
	$(NPM) ci --engine-strict --prefer-offline --no-audit --no-fund
	@touch $@
