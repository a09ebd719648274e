# The comment bot. `plan` and `post` have the token, and run none of the project's code.
# `work` runs that code, and has no token. Give it no secret, no cache, and no runner that is used again.
# Replace OWNER/unskip with the repository that you take unskip from, and pin a commit of it.
name: unskip bot
on:
  pull_request_target:
    types: [opened, reopened, synchronize, closed]
  issue_comment:
    types: [created]
  issues:
    types: [closed]
permissions: {}
jobs:
  plan:
    runs-on: ubuntu-latest
    permissions:
      actions: write # To cancel a run that a push supersedes, and to start a job's `workflow`.
      contents: read
      issues: write
      pull-requests: write
      statuses: write
    outputs:
      tasks: ${{ steps.plan.outputs.tasks }}
    steps:
      - id: plan
        uses: OWNER/unskip@main
        with:
          command: bot
        env:
          UNSKIP_TOKEN: ${{ github.token }}
      - if: steps.plan.outputs.tasks != '[]'
        uses: actions/upload-artifact@v4
        with:
          name: tasks
          path: ${{ runner.temp }}/unskip
          retention-days: 1

  work:
    needs: plan
    if: needs.plan.outputs.tasks != '[]'
    strategy:
      fail-fast: false
      matrix:
        task: ${{ fromJSON(needs.plan.outputs.tasks) }}
    runs-on: ${{ matrix.task.runs_on }}
    concurrency:
      group: unskip-${{ matrix.task.slot }}
      cancel-in-progress: true
    env:
      TASK: ${{ matrix.task.id }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: tasks
          path: ${{ runner.temp }}/unskip
      - uses: OWNER/unskip@main
        with:
          command: ""
      - run: unskip bot unpack "$TASK"
      # Install what the tests need here. A job with `requirements`, `image` or `recipe` needs nothing.
      - run: python3 -m venv .venv && .venv/bin/pip install -e . pytest
      - run: unskip bot work "$TASK"
      - uses: actions/upload-artifact@v4
        with:
          name: result-${{ matrix.task.id }}
          path: ${{ runner.temp }}/unskip/*.result
          retention-days: 1

  post:
    needs: [plan, work]
    if: always() && needs.plan.result == 'success' && needs.plan.outputs.tasks != '[]'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      issues: write
      pull-requests: write
      statuses: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: result-*
          merge-multiple: true
          path: ${{ runner.temp }}/unskip
      - uses: OWNER/unskip@main
        with:
          command: bot post
        env:
          UNSKIP_TOKEN: ${{ github.token }}
          UNSKIP_TASKS: ${{ needs.plan.outputs.tasks }}
