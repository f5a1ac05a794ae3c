#!/usr/bin/env bash
# Builds and verifies $INDEX. The first argument names the report, and the rest are flags for the build.
set -euo pipefail

bin="$RUNNER_TEMP/amberdex/bin"
report="$RUNNER_TEMP/amberdex-$1.json"
flags=(--out "$INDEX" --format json "${@:2}")
if [ -n "$CONFIG" ]; then flags+=(--config "$CONFIG"); fi
if [ "$STRICT" != false ]; then flags+=(--strict); fi

"$bin/amberdex" build "${flags[@]}" >"$report"
"$bin/amberdex" verify --index "$INDEX"
"$bin/python" -c '
import json, sys
report = json.load(sys.stdin)
print("build-id=" + report["build_id"])
print("has-drafts=" + json.dumps(report["draft_vectors"] > 0))
' <"$report" >>"$GITHUB_OUTPUT"
