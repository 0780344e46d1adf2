# A GitHub Actions workflow that fails when a convergence rate is not shown to hold.
# Copy it to .github/workflows/. As written it runs in ratecli's own repository; in yours, install
# ratecli from its clone or wheel, and put your own measurement in place of the example's.
name: convergence
on: [push, pull_request]
permissions:
  contents: read
jobs:
  rate:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash # with pipefail, so that tee passes the gate's status on
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.13"
      - name: Install
        run: pip install .
      - name: Measure
        run: python examples/trapezoid.py > errors.txt
      - name: Gate
        run: |
          ratecli fit errors.txt --deterministic --min 1.95 --max 2.05 --strict --format markdown |
            tee -a "$GITHUB_STEP_SUMMARY"
