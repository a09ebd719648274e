# Fails a pull request that turns a test off with no reason. It reads the source, and runs none of it.
# Replace OWNER/unskip with the repository that you take unskip from, and pin a commit of it.
name: unskip gate
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: OWNER/unskip@main
