package audio

import (
	"fmt"
	"math"
	"slices"
)

// logFirstTimestamp is a filter graph that passes audio through, and logs the timestamp of its first sample.
const logFirstTimestamp = "asplit[a][b];[b]asettb=1/sr,atrim=end_sample=1,ashowinfo,anullsink;[a]anull"

const (
	// Up to minSeekSeconds, decoding is quicker than starting another process.
	minSeekSeconds = 20
	// seekPreRollSeconds are decoded before a chosen start, for the decoder to settle.
	seekPreRollSeconds = 1
)

// indexedContainers have timestamps that survive a seek. In others, ffmpeg estimates them.
var indexedContainers = []string{"aiff", "caf", "matroska", "mov", "ogg"}

// An ffmpegPosition says where the output of an ffmpeg process starts. It is zero if there is no output.
type ffmpegPosition struct {
	container string
	seconds   float64
}

// skip replaces the process by one that seeks. The difference of their first timestamps says where it landed.
func (d *ffmpegDecoder) skip(frames int64) (int64, error) {
	seconds := float64(frames) / float64(d.rate)
	if seconds < minSeekSeconds || !d.in.hasPortablePath() {
		return 0, nil
	}
	origin := <-d.log.position
	if !slices.Contains(indexedContainers, origin.container) {
		return 0, nil
	}
	target := fmt.Sprintf("%.3f", origin.seconds+seconds-seekPreRollSeconds)
	t, err := openFFmpeg(d.ctx, d.in, errUnrecognised, "-noaccurate_seek", "-seek_timestamp", "1", "-ss", target)
	if err != nil {
		return 0, nil //nolint:nilerr // The first process finds the cause, such as a start past the end.
	}
	seeked, _ := t.decoder.(*ffmpegDecoder)
	landed := <-seeked.log.position
	skipped := int64(math.Round((landed.seconds - origin.seconds) * float64(d.rate)))
	if landed.container == "" || seeked.rate != d.rate || skipped <= 0 || skipped > frames {
		return 0, seeked.Close()
	}
	err = d.Close()
	*d = *seeked
	return skipped, err
}
