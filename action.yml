name: storm build
description: Check or regenerate the knowledge pages that storm.toml lists.
inputs:
  check:
    description: '"true" writes nothing, needs no model, and fails if a page is stale.'
    default: "false"
  shard:
    description: The part of the pages to take, as I/N.
    default: 1/1
  extras:
    description: Extras to install for a build, such as "local,mcp". Empty for a hosted model.
    default: local
  allow-commands:
    description: '"true" lets storm.toml start commands and choose servers. Only for trusted branches.'
    default: "false"
  working-directory:
    description: The folder that holds storm.toml.
    default: .
outputs:
  summary:
    description: The path of the Markdown summary.
    value: ${{ runner.temp }}/storm-summary.md
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.11" # that of requirements.lock
        update-environment: false
    - name: Install storm
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.check != 'true' && inputs.extras || '' }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/storm-venv"
        "$RUNNER_TEMP/storm-venv/bin/pip" install --quiet \
          --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"
        echo "$RUNNER_TEMP/storm-venv/bin" >> "$GITHUB_PATH"
    - name: Cache the models
      if: inputs.check != 'true' && contains(inputs.extras, 'local')
      uses: actions/cache@v4
      with:
        # Where the writer had to be converted, only the result is kept.
        path: |
          ~/.cache/storm/models
          ~/.cache/huggingface/hub/models--*
          !~/.cache/huggingface/hub/models--HuggingFaceTB--SmolLM3-3B
        key: storm-models-${{ runner.os }}-${{ hashFiles('**/storm.toml') }}
        restore-keys: storm-models-${{ runner.os }}-
    - name: Run storm build
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CHECK: ${{ inputs.check }}
        SHARD: ${{ inputs.shard }}
        ALLOW_COMMANDS: ${{ inputs.allow-commands }}
        # Otherwise the models' folders hold only links into hub/blobs/, which isn't cached.
        HF_HUB_DISABLE_SHARED_BLOBS: "1"
      run: |
        summary="$RUNNER_TEMP/storm-summary.md"
        arguments=(--shard "$SHARD" --summary "$summary")
        if [ "$CHECK" = true ]; then arguments+=(--check); fi
        if [ "$ALLOW_COMMANDS" = true ]; then arguments+=(--allow-commands); fi
        status=0
        storm build "${arguments[@]}" || status=$?
        if [ -f "$summary" ]; then cat "$summary" >> "$GITHUB_STEP_SUMMARY"; fi
        exit "$status"
