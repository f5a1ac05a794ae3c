#!/bin/bash
# Copies the libraries that ship with the page, unmodified, from their makers' npm packages.
set -euo pipefail

MARKDOWN_IT=15.2.2
HIGHLIGHT_JS=11.13.0
# Those that highlight.js' common bundle lacks. colours.worker.js names them too.
LANGUAGES="cmake dart dockerfile elixir haskell powershell protobuf scala"

vendor=$(cd "$(dirname "$0")/../query/amberdex/_serve/page" && pwd)/vendor
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

take() {
  local package=$1 folder=$vendor/$2 archive
  archive=$(npm pack --silent "$package")
  rm -rf package "$folder"
  tar -xzf "$archive"
  mkdir -p "$folder"
  for file in LICENSE "${@:3}"; do cp "package/$file" "$folder"; done
}

take "markdown-it@$MARKDOWN_IT" markdown-it dist/browser/markdown-it.esm.min.mjs
take "@highlightjs/cdn-assets@$HIGHLIGHT_JS" highlight es/highlight.min.js $(printf 'es/languages/%s.min.js ' $LANGUAGES)
