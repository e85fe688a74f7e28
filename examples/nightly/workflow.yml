# Copy this to .github/workflows/nightly.yml. The runner needs a GPU, the CUDA toolkit, the
# packages that the build needs, and a python with PyTorch. In another project, replace the Build
# step with an installation of phaseshim.
name: Nightly CUDA graph check

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:
    inputs:
      accept:
        description: Make a new baseline from this run, to download and commit
        type: boolean
        default: false

permissions:
  contents: read

concurrency: nightly-gpu

jobs:
  check:
    runs-on: [self-hosted, linux, x64]
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4

      - name: Build
        run: |
          meson setup build -Dtests=disabled -Dstandin=false
          ninja -C build
          echo "$PWD/build" >> "$GITHUB_PATH"

      - name: Check
        env:
          ACCEPT: ${{ inputs.accept && '--update-baseline' || '' }}
        # The recordings hold the model's data, so they stay on the runner.
        run: >-
          phasediff check examples/nightly/suite.json ${ACCEPT:+"$ACCEPT"}
          --keep "$HOME/phaseshim-nightly" --junit nightly.xml --markdown "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results
          path: nightly.xml

      - uses: actions/upload-artifact@v4
        if: ${{ inputs.accept }}
        with:
          name: suite.baseline
          path: examples/nightly/suite.baseline
