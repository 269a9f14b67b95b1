# Each target installs what it needs into .venv. Those that start a lab need root on Debian.
PYTHON ?= python3
LAYOUT ?= stacked
NODES ?= 3
SPARE ?= 1
VERSION ?= 1.33.4

SCENARIOS := $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))
# As many as fit in CI.
QUICK_SCENARIOS := default bad_joiner

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/playbooks/collections
export MOLECULE_EPHEMERAL_DIRECTORY := $(CURDIR)/.lab/molecule
TOOLS := .venv/installed
LAB := .venv/bin/python -m tests.lab

.NOTPARALLEL:
.PHONY: test test-all lint unit integration scenario demo lab-up lab-down

test: lint unit integration $(QUICK_SCENARIOS:%=scenario-%)

test-all: lint unit integration $(SCENARIOS:%=scenario-%)

lint: $(TOOLS)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/ansible-lint </dev/null 2>&1

unit: $(TOOLS)
	.venv/bin/pytest -q tests/unit

integration: $(TOOLS)
	.venv/bin/pytest -q tests/integration

scenario: scenario-$(or $(S),default)

# Molecule ends by removing whichever lab runs, and skips starting one if it remembers a crashed run.
scenario-%: $(TOOLS)
	$(LAB) vacant
	rm -rf $(MOLECULE_EPHEMERAL_DIRECTORY)
	.venv/bin/molecule --base-config .config/molecule/config.yml test --scenario-name $* </dev/null

demo: $(TOOLS)
	$(LAB) demo

lab-up: $(TOOLS)
	$(LAB) up --layout $(LAYOUT) --nodes $(NODES) --spare $(SPARE) --version $(VERSION)

lab-down: $(TOOLS)
	$(LAB) down

$(TOOLS): requirements-dev.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --requirement requirements-dev.txt
	touch $@
