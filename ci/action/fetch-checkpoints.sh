#!/usr/bin/env bash
# Fetches both layouts of Entire's checkpoints into the repository of $CONFIG, or of this folder.
set -euo pipefail

cd "$(dirname "${CONFIG:-.}")"
# A pattern that matches nothing is no error, and a repository may have only one layout.
# A partial clone would leave the transcripts out.
git fetch --no-tags --no-filter --no-recurse-submodules origin \
  '+refs/heads/entire/checkpoints/*:refs/remotes/origin/entire/checkpoints/*' \
  '+refs/entire/checkpoints/*:refs/entire/checkpoints/*'
