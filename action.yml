name: unskip
description: Installs unskip and runs it. By default it fails a pull request that turns a test off with no reason.
branding:
  icon: skip-back
  color: green
inputs:
  command:
    description: >-
      What follows `unskip`, split at spaces. `check` also gets the pull request's base and writes annotations.
      If it is empty, unskip is only put on PATH.
    default: check
  working-directory:
    description: The project's folder.
    default: .
outputs:
  tasks:
    description: For `bot`, the tasks to do, as JSON.
    value: ${{ steps.unskip.outputs.tasks }}
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install unskip in an environment of its own
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        [ -x unskip-bin/unskip ] && exit
        "$PYTHON" -m venv unskip-env
        unskip-env/bin/python -m pip install --quiet --constraint "$GITHUB_ACTION_PATH/requirements.lock" "${GITHUB_ACTION_PATH}[bot]"
        mkdir -p unskip-bin
        ln -s "$PWD/unskip-env/bin/unskip" unskip-bin/unskip
        echo "$PWD/unskip-bin" >> "$GITHUB_PATH"
    - id: unskip
      if: inputs.command != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        COMMAND: ${{ inputs.command }}
        BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || 'HEAD^' }}
      run: |
        read -ra words <<< "$COMMAND"
        if [ "${words[0]}" = check ]; then
          words=(check --base "$BASE" --format github "${words[@]:1}")
        fi
        unskip "${words[@]}"
