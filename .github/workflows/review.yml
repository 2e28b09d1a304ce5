name: review

on:
  pull_request:
  push:
    branches: [main] # fills the cache that pull requests start from

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash # with pipefail, so that `tee` passes on the gate's exit code
    # Give the credentials of your DVC remote here, from the repository's secrets:
    # env:
    #   AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
          cache: pip
      - name: Install
        run: |
          if grep -q '^roadsigns.*@ *\(git+\)\?file:' requirements.txt; then
            echo "::error file=requirements.txt::requirements.txt names roadsigns by a path on another machine." \
              "Write 'roadsigns[train] @ git+URL@COMMIT' there, or commit a wheel and write './NAME.whl[train]'."
            exit 1
          fi
          pip install -r requirements.txt
          if [ -f roadsigns/cli/__init__.py ]; then pip install --no-deps -e .; fi
      - uses: actions/cache@v5
        with:
          path: |
            .dvc/cache
            ~/.cache/roadsigns
          key: dvc-${{ github.sha }}
          restore-keys: dvc-
      - name: Pull
        run: |
          if dvc config core.remote >/dev/null 2>&1; then
            dvc pull --run-cache --allow-missing || echo "::warning::Could not pull everything from the DVC remote. What is missing is computed."
          fi
      - name: Reproduce
        run: |
          if ! python -m stages.plan; then
            echo "::error::If the data is missing: track it with 'dvc add' and 'dvc push', and make data.source its relative path."
            exit 1
          fi
          dvc repro
      - name: Check against the base branch
        if: github.event_name == 'pull_request'
        env:
          BASE: origin/${{ github.base_ref }}
        run: roadsigns check --against "$BASE" --format markdown 2>&1 | tee -a "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: report
          path: plots/report.html
