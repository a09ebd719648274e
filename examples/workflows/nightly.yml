# Tries every skip on each job, joins the evidence, confirms the patch on each job, and keeps one pull request open.
# Only the last job can write, and it runs no test. The jobs here get their packages from `requirements` in the settings.
# Allow Actions to create pull requests in the repository's settings.
# Replace OWNER/unskip with the repository that you take unskip from, and pin a commit of it.
name: unskip nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
concurrency: unskip-nightly
jobs:
  try:
    strategy:
      fail-fast: false
      matrix:
        job: [x86, arm]
        shard: [1, 2]
        include:
          - { job: x86, runner: ubuntu-latest }
          - { job: arm, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: OWNER/unskip@main
        with:
          command: run --job ${{ matrix.job }} --shard ${{ matrix.shard }}/2 --budget 3h --save evidence/try-${{ matrix.job }}-${{ matrix.shard }}.db
      - uses: actions/upload-artifact@v4
        with:
          name: try-${{ matrix.job }}-${{ matrix.shard }}
          path: evidence

  # Which skips go, and which are narrowed, depends on every job. So each confirms the patch in a second round.
  confirm:
    needs: try
    strategy:
      fail-fast: false
      matrix:
        include:
          - { job: x86, runner: ubuntu-latest }
          - { job: arm, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    env:
      JOB: ${{ matrix.job }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: try-*
          merge-multiple: true
          path: ${{ runner.temp }}/evidence
      - uses: OWNER/unskip@main
        with:
          command: ""
      - run: |
          unskip merge "$RUNNER_TEMP"/evidence/*.db
          unskip run --job "$JOB" --confirm suite --save "evidence/confirm-$JOB.db"
      - uses: actions/upload-artifact@v4
        with:
          name: confirm-${{ matrix.job }}
          path: evidence

  propose:
    needs: confirm
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: confirm-*
          merge-multiple: true
          path: ${{ runner.temp }}/evidence
      - uses: OWNER/unskip@main
        with:
          command: ""
      - run: |
          unskip merge "$RUNNER_TEMP"/evidence/*.db
          unskip report --output skips.html
      - run: unskip bot propose
        env:
          UNSKIP_TOKEN: ${{ github.token }}
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: skips.html
