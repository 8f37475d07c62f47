# PYTHON only installs uv, so its version does not matter. uv finds or downloads PYTHON_VERSION for .venv.
PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
VENV := .venv
BIN := $(VENV)/bin
UV_VENV := build/uv
UV := $(UV_VENV)/bin/uv
PIP_INSTALL := $(UV) pip install --quiet --python $(BIN)/python --constraint constraints.txt
# Trust the system's certificate authorities, as a company's proxy or mirror needs.
export UV_SYSTEM_CERTS ?= 1

.DEFAULT_GOAL := help
.NOTPARALLEL:
.PHONY: help install dev demo lint test e2e e2e-suite bench pins schema

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "  make %-8s %s\n", $$1, $$2 }' Makefile

install: $(VENV)/.installed ## Install kubehand into .venv

dev: $(VENV)/.installed-dev ## Install it with every extra and the development tools

demo: install ## Chat with the bot about a small broken shop, on a local cluster
	@$(BIN)/kubehand demo

lint: dev ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Disruptive tests restart the API server, so they run alone. Exit code 5 means that there were none.
test: dev ## Run the tests, on a real API server with a simulated node
	$(BIN)/pytest -n 3 -m "not e2e and not disruptive"
	$(BIN)/pytest -m "disruptive and not e2e" || [ $$? = 5 ]

e2e: dev ## Run the journeys on real pods: the cluster in KUBEHAND_TEST_KUBECONFIG, or a lab (needs root)
	tests/lab/with-cluster $(MAKE) --no-print-directory e2e-suite

e2e-suite:
	$(BIN)/pytest -n 2 --dist loadfile -m "(e2e or journey) and not disruptive"
ifdef KUBEHAND_TEST_LAB
	$(BIN)/pytest -m "(e2e or journey) and disruptive" || [ $$? = 5 ]
else
	@echo "The disruptive tests were not run: only the lab's API server can be restarted."
endif

bench: dev ## Run the benchmarks
	tests/lab/with-cluster $(BIN)/python -m benchmarks $(BENCH)

pins: $(UV) ## Upgrade every pin in constraints.txt to the latest release that resolves
	echo uv | $(UV) pip compile --quiet --upgrade --universal --python-version $(PYTHON_VERSION) \
		--no-header --no-annotate --extra dev --output-file constraints.txt pyproject.toml - > /dev/null

schema: dev ## Write the chart's values.schema.json, after a change to its values or to the settings
	$(BIN)/python -m tests.deploy.schema

# PYTHON runs in /, because here pyenv would select the version in .python-version, which it may not have.
$(UV): constraints.txt
	cd / && $(PYTHON) -m venv --clear "$(CURDIR)/$(UV_VENV)"
	$(UV_VENV)/bin/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

# Recreate .venv when its interpreter is missing or has another version.
ifeq ($(filter $(PYTHON_VERSION).%,$(shell $(BIN)/python --version 2>/dev/null)),)
.PHONY: $(VENV)/pyvenv.cfg
endif
$(VENV)/pyvenv.cfg: | $(UV)
	@$(UV) venv --quiet --clear --seed --python $(PYTHON_VERSION) $(VENV) || { \
		echo "Could not create $(VENV) with Python $(PYTHON_VERSION). If uv cannot download it from GitHub, put" \
			"python$(PYTHON_VERSION) on PATH (from your package manager or conda-forge), or set UV_PYTHON_INSTALL_MIRROR." >&2; \
		exit 1; }

$(VENV)/.installed: pyproject.toml constraints.txt $(VENV)/pyvenv.cfg | $(UV)
	$(PIP_INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt $(VENV)/pyvenv.cfg | $(UV)
	$(PIP_INSTALL) --editable ".[dev]"
	@touch $@ $(VENV)/.installed
