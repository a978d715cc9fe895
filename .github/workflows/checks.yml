name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  nox:
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        # A host's tag selects every version that its adapter is tested against.
        include:
          - { name: default, arguments: "" }
          - { name: unit, arguments: --session unit }
          - { name: lowest, arguments: --session lowest }
          - { name: claude, arguments: --tags claude }
          - { name: codex, arguments: --tags codex }
          - { name: copilot, arguments: --tags copilot }
          - { name: opencode, arguments: --tags opencode }
          - { name: pi, arguments: --tags pi }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.10
            3.13
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - name: Allow the user namespaces that keep agents off the network
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: bash .ci/run ${{ matrix.arguments }}

  platform:
    name: ${{ matrix.system }}
    runs-on: ${{ matrix.system }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        system: [macos-15, windows-2025]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: python scripts/test.py --session platform
