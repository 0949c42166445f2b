# The version matrix, every night. docs/nightly-ci.md explains the settings.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

# Each night builds on the last one's store, so two must not run at once.
concurrency: nightly

jobs:
  emulated:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      # A cache entry never changes, so each night saves a new one and restores the newest.
      - name: Restore builds and downloads
        id: builds
        uses: actions/cache/restore@v4
        with:
          path: ~/.cache/harness
          key: builds-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: builds-

      - name: Restore the results of earlier nights
        uses: actions/cache/restore@v4
        with:
          path: ~/.local/share/harness/results.db*
          key: store-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: store-

      - name: Set up the emulated lab
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo apt-get update
          ./bootstrap harness lab setup

      - name: Run the matrix
        run: ./bootstrap harness lab run -- harness matrix --budget 90m --out reports/nightly

      # Also after a failure: a bad night is what the next one must be compared with.
      - name: Keep the results
        if: ${{ !cancelled() && hashFiles('reports/nightly/summary.json') != '' }}
        uses: actions/cache/save@v4
        with:
          path: ~/.local/share/harness/results.db*
          key: store-${{ github.run_id }}-${{ github.run_attempt }}

      # A bad night's builds are as good as any, and only finished ones are ever reused.
      - name: Keep builds and downloads
        if: ${{ !cancelled() && steps.builds.outcome == 'success' }}
        uses: actions/cache/save@v4
        with:
          path: ~/.cache/harness
          key: builds-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('reports/nightly/summary.md') != '' }}
        run: cat reports/nightly/summary.md >>"$GITHUB_STEP_SUMMARY"

      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-emulated
          path: reports/nightly

  devices:
    # Without such a runner the job would wait for a day, and then fail.
    if: vars.DEVICE_LAB == 'true'
    runs-on: [self-hosted, linux]
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v4

      # The store and the cache stay in the runner's home folder, outside the checkout.
      - name: Run the matrix
        run: ./bootstrap harness matrix --budget 4h --out reports/nightly

      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('reports/nightly/summary.md') != '' }}
        run: cat reports/nightly/summary.md >>"$GITHUB_STEP_SUMMARY"

      - name: Publish the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: report-devices
          path: reports/nightly
