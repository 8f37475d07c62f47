name: Test

on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        target: [lint test, e2e]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - name: Install Alertmanager
        if: matrix.target == 'e2e'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends prometheus-alertmanager
          sudo systemctl stop prometheus-alertmanager
      - if: matrix.target == 'e2e'
        uses: helm/kind-action@v1
        with:
          cluster_name: kubehand
      - name: Give the cluster the images that the tests' workloads use
        if: matrix.target == 'e2e'
        run: |
          printf '%s\n' 'FROM busybox:1.37' 'CMD ["sh", "-c", "trap exit TERM; sleep 999999 & wait"]' |
            docker build -t lab.test/app:1.0 -t lab.test/app:1.1 -t lab.test/app:2.0 -
          kind load docker-image --name kubehand lab.test/app:{1.0,1.1,2.0}
          kind get kubeconfig --name kubehand > "$RUNNER_TEMP/kubeconfig"
          printf '%s\n' "KUBEHAND_TEST_KUBECONFIG=$RUNNER_TEMP/kubeconfig" KUBEHAND_TEST_KIND=kubehand >> "$GITHUB_ENV"
      - run: make ${{ matrix.target }}
