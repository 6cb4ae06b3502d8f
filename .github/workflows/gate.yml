# The accuracy sweep in four shards and, for a pull request, its speed against the commit that it is
# based on. docs/ci.md says what to change for your own kernels.
name: gate

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      # Without git, the checkout would have no history, and the results no commit.
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates
      - uses: actions/checkout@v6
      - name: Build
        run: |
          git config --global --add safe.directory "$PWD"
          ./run build
      # A bundle brings its libraries, and tar keeps the program executable.
      - name: Bundle the program
        run: |
          source scripts/bundle.sh
          make_bundle build/bin/kernelgate bundle
          tar -cf bundle.tar bundle
      - uses: actions/upload-artifact@v7
        with:
          name: program
          path: bundle.tar

  verify:
    needs: build
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: program
      - name: Verify
        env:
          SHARD: ${{ matrix.shard }}
          SHARDS: ${{ strategy.job-total }}
        run: |
          tar -xf bundle.tar
          mkdir out
          bundle/bin/kernelgate verify --profile full --backend cpu,xpu --shard "$SHARD/$SHARDS" \
            --json "out/shard-$SHARD.json" --failures out/failures
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-${{ matrix.shard }}
          path: out

  speed:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    container: debian:12
    steps:
      - run: apt-get update -qq && apt-get install -y -qq git ca-certificates
      - uses: actions/checkout@v6
        with:
          fetch-depth: 2
      # The checkout is a merge commit, whose first parent is the base.
      - name: Compare
        run: |
          git config --global --add safe.directory "$PWD"
          ./run compare HEAD^
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: results-speed
          path: out/compare-*.json

  report:
    needs: [build, verify, speed]
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: program
      - uses: actions/download-artifact@v8
        with:
          pattern: results-*
          path: results
          merge-multiple: true
      # A job that died left no file, and must not look like a pass.
      - name: Merge and report
        env:
          ALL_PASSED: ${{ !contains(needs.*.result, 'failure') }}
        run: |
          tar -xf bundle.tar
          status=0
          bundle/bin/kernelgate report results/*.json --out report || status=$?
          if [[ $ALL_PASSED != true && $status == 0 ]]; then
            printf '**A job failed and left no results. These are of the other jobs.**\n\n' >>"$GITHUB_STEP_SUMMARY"
            status=1
          fi
          cat report/summary.md >>"$GITHUB_STEP_SUMMARY"
          exit "$status"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: report
          path: report
