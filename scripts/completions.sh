#!/usr/bin/env bash
# Writes each shell's completion script to a folder: scripts/completions.sh DIR
set -euo pipefail
mkdir -p "$1"
for shell in bash:timbre.bash zsh:_timbre fish:timbre.fish powershell:timbre.ps1; do
  go run -trimpath ./cmd/timbre completion "${shell%:*}" >"$1/${shell#*:}"
done
