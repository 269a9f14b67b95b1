# Each target installs what it needs into .venv. Those that start a lab need root on Debian.
PYTHON ?= python3
LAYOUT ?= stacked
NODES ?= 3
SPARE ?= 1
VERSION ?= 1.33.4
SEED ?= 1
ROUNDS ?= 3
CORE ?= 2.18.19
CORE_PYTHON ?= $(PYTHON)
CORE_VENV ?= .venv-core-$(CORE)
SANITY_PYTHON ?= default
SANITY_VENV ?= .venv-sanity

SCENARIOS := $(patsubst molecule/%/molecule.yml,%,$(wildcard molecule/*/molecule.yml))
# As many as fit in CI.
QUICK_SCENARIOS := default

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export ANSIBLE_COLLECTIONS_PATH := $(CURDIR)/playbooks/collections
export MOLECULE_EPHEMERAL_DIRECTORY := $(CURDIR)/.lab/molecule
TOOLS := .venv/installed
LAB := .venv/bin/python -m tests.lab

.NOTPARALLEL:
.PHONY: test test-all checks lint unit integration sanity compat model faults bench growth scenario demo lab-up lab-down

test: checks $(QUICK_SCENARIOS:%=scenario-%)

test-all: checks $(SCENARIOS:%=unpassed-%)

# A scenario that has passed on this commit is not run again.
unpassed-%: $(TOOLS)
	passed=.lab/passed/$*-$$($(LAB) revision molecule/common molecule/$*); \
	test -e $$passed || { $(MAKE) scenario-$* && mkdir -p .lab/passed && touch $$passed; }

# Side by side, since each uses one core at most. Scenarios need the machine to themselves.
checks: $(TOOLS)
	$(MAKE) lint unit & others=$$!; $(MAKE) integration; status=$$?; wait $$others && exit $$status

lint: $(TOOLS)
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache
	test -z "$$(gofmt -l tests/lab/go)"
	cd tests/lab/go && CGO_ENABLED=0 go vet ./...
	.venv/bin/ansible-lint </dev/null 2>&1

unit: $(TOOLS)
	.venv/bin/pytest -q tests/unit

integration: $(TOOLS)
	.venv/bin/pytest -q tests/integration $(if $(ETCD),--etcd $(ETCD))

# On an installed copy, outside the checkout: ansible-test passes over whatever git ignores.
sanity: export PATH := $(abspath $(SANITY_VENV))/bin:$(PATH)
sanity: $(SANITY_VENV)/installed
	antsibull-changelog lint-changelog-yaml --strict changelogs/changelog.yaml
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch"' EXIT; exec </dev/null 2>&1; \
	export ANSIBLE_COLLECTIONS_PATH="$$scratch"; \
	ansible-galaxy collection build --output-path "$$scratch"; \
	ansible-galaxy collection install "$$scratch"/*.tar.gz; \
	cd "$$scratch/ansible_collections/quorate/controlplane"; \
	antsibull-docs lint-collection-docs --plugin-docs .; \
	install -D -m 644 "$(CURDIR)/tests/sanity/ignore.txt" tests/sanity/ignore-2.19.txt; \
	ansible-test sanity --python $(SANITY_PYTHON)

compat: $(TOOLS) $(CORE_VENV)/installed
	QUORATE_TEST_ANSIBLE=$(CORE_VENV)/bin .venv/bin/pytest -q tests/integration/test_packaging.py

model: $(TOOLS)
	.venv/bin/python -m tests.model
	.venv/bin/pytest -q tests/integration/test_model_replay.py --replay 20

faults: $(TOOLS)
	.venv/bin/python -m tests.faults --seed $(SEED) --only "$$ONLY" $(if $(FRESH),--fresh)

bench: $(TOOLS)
	.venv/bin/python -m tests.bench --rounds $(ROUNDS) $(if $(FRESH),--fresh)

growth: $(TOOLS)
	.venv/bin/python -m tests.bench.growth
	.venv/bin/python -m tests.bench.growth.snapshots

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

$(SANITY_VENV)/installed: requirements-sanity.txt
	$(PYTHON) -m venv $(SANITY_VENV)
	$(SANITY_VENV)/bin/pip install --quiet --requirement requirements-sanity.txt
	touch $@

$(CORE_VENV)/installed:
	$(CORE_PYTHON) -m venv $(CORE_VENV)
	$(CORE_VENV)/bin/pip install --quiet ansible-core==$(CORE)
	touch $@
