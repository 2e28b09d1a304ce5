name: review

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash # with pipefail, so that `tee` passes on the gate's exit code
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - name: Install
        run: |
          pip install -r requirements.txt
          if [ -f roadsigns/cli/__init__.py ]; then pip install --no-deps -e .; fi
      - name: Reproduce
        run: dvc repro
      - name: Check against the base branch
        env:
          BASE: origin/${{ github.base_ref }}
        run: roadsigns check --against "$BASE" --format markdown 2>&1 | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: report
          path: plots/report.html
