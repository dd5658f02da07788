#!/usr/bin/env bash
# Writes the licences of Go and of every module that a release links to one file: scripts/notices.sh OUT
set -euo pipefail
export LC_ALL=C

linked_modules() {
  local os
  for os in linux darwin windows; do
    GOOS=$os go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/timbre
  done | sort -u
}

# Takes whatever is named as a licence or a notice, and whatever is in a folder so named.
licence_files() {
  find . -type f ! -name '*.go' ! -name '*.sh' ! -path '*/testdata/*' ! -path '*/example*' ! -name gpl.txt |
    grep -iE 'licen[cs]e|/(copying|notice|patents)' | sort
}

print_files() {
  local title=$1 file
  shift
  for file; do
    printf '\n\n======== %s: %s ========\n\n' "$title" "${file#./}"
    cat "$file"
  done
}

modules=$(linked_modules)
mkdir -p "$(dirname "$1")"
{
  echo "The timbre program holds the software below. NOTICE credits the data that its model learned from."
  echo "It is based in part on the work of the FreeType Team (freetype.org), under the FreeType License."
  (cd "$(go env GOROOT)" && print_files "$(go env GOVERSION)" LICENSE PATENTS)
  while read -r module dir; do
    files=$(cd "$dir" && licence_files) || { echo "$module has no licence file" >&2 && exit 1; }
    (cd "$dir" && IFS=$'\n' && print_files "$module" $files)
  done <<<"$modules"
} >"$1"
