- id: unskip
  name: unskip check
  description: Refuses a commit that turns a test off with no reason.
  entry: unskip check --base HEAD --hook
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
