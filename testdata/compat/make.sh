#!/usr/bin/env bash
# Makes this release's files, which later releases must open, from the example clips: testdata/compat/make.sh VERSION
# tiny.onnx is the graph that graph_test.go builds.
set -euo pipefail
compat=$(realpath "$(dirname "$0")") work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go build -C "$compat/../.." -o "$work" ./cmd/timbre
mkdir "$compat/$1" # A release's files are never remade.
cp "$compat"/../../examples/*.flac "$work"
cd "$work"
export PATH=$work:$PATH TIMBRE_DB=

# The networks need half an hour of audio, so each clip is listed many times.
echo id,speaker,session,path,start >corpus.csv
for clip in *.flac; do
  for i in {10..69}; do echo "$clip-$i,${clip%-*},$i,$clip,0.$i"; done
done >>corpus.csv
mkdir noise
cp awb-2.flac noise
methods=(robust baseline two-covariance multistyle independent pooled tied pooled-pair tied-block-shared imap imap-eq15 imap-eq14 imap-exact)
timbre train corpus.csv --noise noise --config "$compat/tiny.toml" --method "$(IFS=, && echo "${methods[*]}")" -o model.timbre
awk 'NR % 4 == 1' corpus.csv >few.csv
timbre train few.csv --from model.timbre --embedder "$compat/tiny.onnx" --join --method baseline -o onnx.timbre
timbre extract slt-1.flac --model onnx.timbre -o joined.npz

# Adapting needs more voices than the examples have, so these are random vectors. The site's are shifted.
vectors() {
  awk -v shift="$1" 'BEGIN { srand(shift + 1); for (s = 0; s < 40; s++) {
    for (d = 0; d < 12; d++) voice[d] = 4 * rand() + (d % 2) * shift
    for (c = 0; c < 4; c++) { printf "%d-%d [", s, c; for (d = 0; d < 12; d++) printf " %.3f", voice[d] + 2 * rand(); print " ]" }
  } }'
}
vectors 0 >home.ark
vectors 6 >site.ark
{ echo id,speaker && sed -E 's/^([0-9]+)(-[0-9]).*/\1\2,\1/' home.ark; } >labels.csv
timbre train home.ark --labels labels.csv --method baseline -o home
timbre adapt --model home --domain site.ark --labels labels.csv -o adapted.timbre
sed -n 1p site.ark >one.ark
sed -n 2,8p site.ark >others.ark

timbre export --model model.timbre --method baseline -o kaldi
timbre import kaldi/plda --mean kaldi/mean.vec --transform kaldi/transform.mat -o kaldi.timbre
timbre extract rms-1.flac --model model.timbre -o query.npz
timbre enroll ann slt-1.flac --model model.timbre --db speakers.db
timbre enroll 李 rms-1.flac awb-1.flac --force --db speakers.db
timbre speakers export --db speakers.db -o export.npz

# Each line is a command's first score, and the command.
record() { echo "$({ timbre "$@" --json || true; } | grep -m1 -oP '"llr": \K[^,]+') $*"; }
{
  for method in "${methods[@]}"; do
    record compare slt-1.flac slt-2.flac --model model.timbre --method "$method"
    record compare rms-1.flac awb-2.flac --model model.timbre --method "$method"
  done
  record search one.ark others.ark --model adapted.timbre
  record search joined.npz joined.npz --model onnx.timbre
  record compare slt-1.flac slt-2.flac --model onnx.timbre
  record verify ann slt-2.flac --db speakers.db
  record verify 李 slt-2.flac --db speakers.db
  record identify rms-2.flac --db speakers.db
  record search rms-2.flac export.npz --model model.timbre
  record search query.npz export.npz --model kaldi.timbre
} >scores.txt
install -m 644 ./*.timbre ./*.npz one.ark others.ark speakers.db scores.txt "$compat/$1"
