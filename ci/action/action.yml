name: amberdex
description: Build a search index, verify it, gate it and publish it.
inputs:
  config:
    description: The config file. By default the nearest amberdex.toml, else the whole repository is indexed.
    default: ""
  index:
    description: The folder to build in. It is cached between runs, so only changed text is embedded again.
    default: .amberdex
  fetch-checkpoints:
    description: Whether to fetch the conversations that Entire records, for a config with checkpoints = true (true or false).
    default: "false"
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
  include-private:
    description: Whether to publish private conversations and memories too (true or false).
    default: "false"
  replace:
    description: Whether to publish an index that is empty, or lacks scopes of the destination (true or false).
    default: "false"
  draft:
    description: Whether to publish a draft first, which can be searched while the final build runs (true or false).
    default: "false"
  role-to-assume:
    description: An AWS role to assume just before each publish. By default the job's own credentials are used.
    default: ""
  aws-region:
    description: The AWS region, which role-to-assume needs.
    default: ""
  python-version:
    description: The Python to install amberdex with. Empty means the runner's own python3.
    default: "3.13"
outputs:
  build-id:
    description: The id of the final build.
    value: ${{ steps.build.outputs.build-id }}
runs:
  using: composite
  steps:
    - name: Set up Python
      id: python
      if: inputs.python-version != ''
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false  # the job's later steps keep their own Python
    - name: Install
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        rm -f "$RUNNER_TEMP"/amberdex-*.json
        mkdir -p ~/.cache/amberdex/models  # where it exists, it is used on every system
        "${PYTHON:-python3}" -m venv "$RUNNER_TEMP/amberdex"
        "$RUNNER_TEMP/amberdex/bin/python" -m pip install --quiet \
          -c "$GITHUB_ACTION_PATH/../constraints.txt" "$GITHUB_ACTION_PATH/../.."
    - name: Check the inputs
      if: inputs.role-to-assume != '' && inputs.aws-region == ''
      shell: bash
      run: |
        echo "::error::role-to-assume is given without aws-region. Give both."
        exit 2
    - name: Fetch the checkpoints
      if: inputs.fetch-checkpoints == 'true'
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
      run: |
        bash "$GITHUB_ACTION_PATH/fetch-checkpoints.sh"
    - name: Restore the embeddings and the models
      id: restore
      uses: actions/cache/restore@v5
      with:
        path: |
          ${{ inputs.index }}
          ~/.cache/huggingface/hub
          ~/.cache/amberdex/models
        # A cache never changes, so each run saves its own and starts from the newest.
        key: amberdex-${{ runner.os }}-${{ inputs.index }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: amberdex-${{ runner.os }}-${{ inputs.index }}-

    - name: Build a draft
      id: draft
      if: inputs.draft == 'true' && inputs.publish != ''
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        INDEX: ${{ inputs.index }}
        STRICT: ${{ inputs.strict }}
      run: |
        bash "$GITHUB_ACTION_PATH/build.sh" draft --draft
    - name: Take credentials for the draft
      if: steps.draft.outputs.has-drafts == 'true' && inputs.role-to-assume != ''
      uses: aws-actions/configure-aws-credentials@v6
      with:
        role-to-assume: ${{ inputs.role-to-assume }}
        aws-region: ${{ inputs.aws-region }}
    - name: Check and publish the draft
      id: publish-draft
      if: steps.draft.outputs.has-drafts == 'true'
      shell: bash
      env:
        INDEX: ${{ inputs.index }}
        DESTINATION: ${{ inputs.publish }}
        INCLUDE_PRIVATE: ${{ inputs.include-private }}
        REPLACE: ${{ inputs.replace }}
      run: |
        bin="$RUNNER_TEMP/amberdex/bin"
        # The safety rules alone, since thresholds are set for final vectors.
        "$bin/amberdex" eval --index "$INDEX" --known-items 0
        bash "$GITHUB_ACTION_PATH/publish.sh" publish-draft --index "$INDEX"
        "$bin/python" -c '
        import json, sys
        report = json.load(sys.stdin)
        print("new-build=" + ("" if report["build_id"] == report["previous"] else report["build_id"]))
        ' <"$RUNNER_TEMP/amberdex-publish-draft.json" >>"$GITHUB_OUTPUT"

    - name: Build and verify
      id: build
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        INDEX: ${{ inputs.index }}
        STRICT: ${{ inputs.strict }}
      run: |
        bash "$GITHUB_ACTION_PATH/build.sh" build
    - name: Look for private documents
      id: private
      if: always() && steps.restore.outcome == 'success'
      shell: bash
      env:
        INDEX: ${{ inputs.index }}
      run: |
        "$RUNNER_TEMP/amberdex/bin/python" "$GITHUB_ACTION_PATH/cacheable.py" "$INDEX" >>"$GITHUB_OUTPUT"
    - name: Save the embeddings and the models
      # Also after a failed or cancelled build, so that the next one goes on from where it stopped.
      if: always() && steps.private.outputs.cacheable == 'true'
      uses: actions/cache/save@v5
      with:
        path: |
          ${{ inputs.index }}
          ~/.cache/huggingface/hub
          ~/.cache/amberdex/models
        key: ${{ steps.restore.outputs.cache-primary-key }}
    - name: Gate
      id: gate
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

    - name: Take credentials
      # Only now, since they last an hour and a first build may take longer.
      if: >-
        always() && inputs.role-to-assume != '' && inputs.publish != ''
        && (steps.gate.outcome == 'success' || steps.publish-draft.outputs.new-build != '')
      uses: aws-actions/configure-aws-credentials@v6
      with:
        role-to-assume: ${{ inputs.role-to-assume }}
        aws-region: ${{ inputs.aws-region }}
    - name: Publish
      if: inputs.publish != ''
      shell: bash
      env:
        INDEX: ${{ inputs.index }}
        DESTINATION: ${{ inputs.publish }}
        INCLUDE_PRIVATE: ${{ inputs.include-private }}
        REPLACE: ${{ inputs.replace }}
      run: |
        bash "$GITHUB_ACTION_PATH/publish.sh" publish --index "$INDEX"
    - name: Withdraw the draft of a build that did not pass the gate
      if: always() && steps.gate.outcome != 'success' && steps.publish-draft.outputs.new-build != ''
      shell: bash
      env:
        DESTINATION: ${{ inputs.publish }}
        INCLUDE_PRIVATE: ${{ inputs.include-private }}
        REPLACE: ${{ inputs.replace }}
        DRAFT: ${{ steps.publish-draft.outputs.new-build }}
      run: |
        bash "$GITHUB_ACTION_PATH/publish.sh" withdraw --withdraw "$DRAFT"
    - name: Summarise
      if: always() && steps.install.outcome == 'success'
      shell: bash
      run: |
        "$RUNNER_TEMP/amberdex/bin/python" "$GITHUB_ACTION_PATH/summary.py" "$RUNNER_TEMP" >>"$GITHUB_STEP_SUMMARY"
