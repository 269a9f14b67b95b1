---
name: CI
"on":
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    name: make ${{ matrix.make }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        make:
          - lint
          - unit
          - sanity SANITY_PYTHON=3.8
          - compat CORE=2.18.19
          - compat CORE=2.22.0 CORE_PYTHON=python3.13
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          # The last is the default.
          python-version: |
            3.8
            3.13
            3.11
      - run: make ${{ matrix.make }}

  # The lab needs root on Debian, which GitHub does not host. So this runs on request, on a runner of your own.
  lab:
    name: make test
    if: github.event_name == 'workflow_dispatch'
    runs-on: [self-hosted, linux, x64]
    timeout-minutes: 120
    concurrency: lab
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: make test
