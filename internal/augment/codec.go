package augment

import (
	"errors"
	"slices"

	"github.com/pion/opus"

	"example.com/timbre/audio"
)

// Codec names a lossy codec.
type Codec string

// The codecs are the two layers of Opus: a transform codec like MP3 and AAC, and a predictive one like AMR and GSM.
const (
	CELT           Codec = "celt"
	SILK           Codec = "silk"
	NarrowbandSILK Codec = "silk-nb"
)

// transcode encodes and decodes samples, and returns them at the same rate.
func (c Codec) transcode(samples []float32, rate, bitrate int) ([]float32, error) {
	const framesPerSecond, maxPacketBytes = 50, 1500
	codecRate := map[Codec]int{CELT: 48000, SILK: 16000, NarrowbandSILK: 8000}[c]
	if codecRate == 0 {
		return nil, errors.New("unknown codec")
	}
	encoder, err := opus.NewEncoder(opus.WithBitrate(bitrate), opus.WithComplexity(0))
	if err != nil {
		return nil, err
	}
	decoder, err := opus.NewDecoderWithOutput(codecRate, 1)
	if err != nil {
		return nil, err
	}
	frameLength := codecRate / framesPerSecond
	signal := audio.Resample(samples, rate, codecRate)
	signal = slices.Concat(signal, make([]float32, frameLength-len(signal)%frameLength))
	packet, pcm := make([]byte, maxPacketBytes), make([]int16, frameLength)
	for frame := range slices.Chunk(signal, frameLength) {
		var size int
		if c == CELT {
			size, err = encoder.EncodeFloat32(frame, packet)
		} else {
			for i, x := range frame {
				pcm[i] = int16(32767 * min(max(x, -1), 1))
			}
			bandwidth := opus.BandwidthWideband
			if c == NarrowbandSILK {
				bandwidth = opus.BandwidthNarrowband
			}
			size, err = encoder.EncodeSILK(pcm, bandwidth, packet)
		}
		if err == nil {
			_, err = decoder.DecodeToFloat32(packet[:size], frame)
		}
		if err != nil {
			return nil, err
		}
	}
	return audio.Resample(signal, codecRate, rate), nil
}
