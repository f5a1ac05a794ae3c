name: amberdex
description: Build a search index, verify it, gate it and publish it.
inputs:
  config:
    description: The config file. By default the nearest amberdex.toml, else the whole repository is indexed.
    default: ""
  index:
    description: The folder to build in. It is cached between runs, so only changed text is embedded again.
    default: .amberdex
  strict:
    description: Whether bad input fails the build (true or false).
    default: "true"
  cases:
    description: Labelled queries for the gate. By default, known-item queries are generated.
    default: ""
  thresholds:
    description: Thresholds for the gate, separated by spaces, such as "top1=0.8 quiet=1".
    default: ""
  baseline:
    description: A report saved by `amberdex eval --save`. A drop from it fails the gate.
    default: ""
  publish:
    description: A folder or s3://BUCKET/PREFIX. By default nothing is published.
    default: ""
outputs:
  build-id:
    description: The id of the build.
    value: ${{ steps.build.outputs.build-id }}
runs:
  using: composite
  steps:
    - name: Install
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/amberdex"
        "$RUNNER_TEMP/amberdex/bin/python" -m pip install --quiet \
          -c "$GITHUB_ACTION_PATH/../constraints.txt" "$GITHUB_ACTION_PATH/../.."
    - name: Restore the embeddings and the models
      uses: actions/cache@v4
      with:
        path: |
          ${{ inputs.index }}
          ~/.cache/huggingface/hub
          ~/.cache/amberdex/models
        # A cache never changes, so each run saves its own and starts from the newest.
        key: amberdex-${{ runner.os }}-${{ inputs.index }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: amberdex-${{ runner.os }}-${{ inputs.index }}-
    - name: Build and verify
      id: build
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        INDEX: ${{ inputs.index }}
        STRICT: ${{ inputs.strict }}
      run: |
        bin="$RUNNER_TEMP/amberdex/bin"
        rm -f "$RUNNER_TEMP"/amberdex-{build,eval,publish}.json
        flags=(--out "$INDEX" --format json)
        if [ -n "$CONFIG" ]; then flags+=(--config "$CONFIG"); fi
        if [ "$STRICT" != false ]; then flags+=(--strict); fi
        "$bin/amberdex" build "${flags[@]}" >"$RUNNER_TEMP/amberdex-build.json"
        "$bin/amberdex" verify --index "$INDEX"
        "$bin/python" -c 'import json, sys; print("build-id=" + json.load(sys.stdin)["build_id"])' \
          <"$RUNNER_TEMP/amberdex-build.json" >>"$GITHUB_OUTPUT"
    - name: Gate
      shell: bash
      env:
        INDEX: ${{ inputs.index }}
        CASES: ${{ inputs.cases }}
        THRESHOLDS: ${{ inputs.thresholds }}
        BASELINE: ${{ inputs.baseline }}
      run: |
        flags=(--index "$INDEX" --gate --format json)
        if [ -n "$CASES" ]; then flags+=("$CASES"); fi
        if [ -n "$BASELINE" ]; then flags+=(--baseline "$BASELINE"); fi
        read -ra thresholds <<<"${THRESHOLDS//$'\n'/ }"
        for threshold in "${thresholds[@]}"; do flags+=(--threshold "$threshold"); done
        "$RUNNER_TEMP/amberdex/bin/amberdex" eval "${flags[@]}" >"$RUNNER_TEMP/amberdex-eval.json"
    - name: Publish
      if: inputs.publish != ''
      shell: bash
      env:
        INDEX: ${{ inputs.index }}
        DESTINATION: ${{ inputs.publish }}
      run: |
        "$RUNNER_TEMP/amberdex/bin/amberdex" publish "$DESTINATION" --index "$INDEX" --format json \
          >"$RUNNER_TEMP/amberdex-publish.json"
    - name: Summarise
      if: always()
      shell: bash
      run: |
        python3 "$GITHUB_ACTION_PATH/summary.py" "$RUNNER_TEMP" >>"$GITHUB_STEP_SUMMARY"
