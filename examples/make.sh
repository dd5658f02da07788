#!/usr/bin/env bash
# Remakes the clips in this folder. Needs flite and ffmpeg.
set -euo pipefail
cd "$(dirname "$0")"
speech=$(mktemp)
trap 'rm -f "$speech"' EXIT

say() {
  flite -voice "${1%-*}" -t "$2" -o "$speech"
  ffmpeg -v error -nostdin -y -i "$speech" -bitexact -compression_level 8 -metadata_header_padding 0 \
    -metadata comment="Synthetic speech from flite" "$1.flac"
}

say slt-1 "The ferry leaves the harbour at a quarter past six, so pack your boots tonight and put the thick blue jacket by the kitchen door."
say slt-2 "My neighbour grows beans and yellow peppers on her roof, and every August she gives away far more than the whole street can eat."
say rms-1 "A cold wind came down the valley before dawn, shaking the loose windows of the old mill and waking both of the dogs."
say rms-2 "Please measure the shelf again before you cut the wood, because the wall in that corner is not as straight as it looks."
say awb-1 "We missed the last train home and walked along the river instead, sharing a bag of chips and arguing about which bridge to cross."
say awb-2 "The museum keeps a huge brass clock in its front hall, and children gather there each noon to watch the tiny soldiers march."
