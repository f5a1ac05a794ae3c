#!/usr/bin/env bash
# Runs `amberdex publish` on $DESTINATION. The first argument names the report, and the rest are flags.
set -euo pipefail

flags=(--format json "${@:2}")
if [ "$INCLUDE_PRIVATE" = true ]; then flags+=(--include-private); fi
if [ "$REPLACE" = true ]; then flags+=(--replace); fi

"$RUNNER_TEMP/amberdex/bin/amberdex" publish "$DESTINATION" "${flags[@]}" >"$RUNNER_TEMP/amberdex-$1.json"
