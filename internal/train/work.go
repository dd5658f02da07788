package train

import (
	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/frontend"
	"example.com/timbre/internal/shard"
	"example.com/timbre/internal/train/dataset"
	"example.com/timbre/internal/train/ivector"
	"example.com/timbre/internal/train/network"
)

// Key stands for what every step of the job may depend on: the recordings, their labels, the noise, the seed
// and the config, less those sections that only some steps read. Each of them adds its own.
func (j *Job) Key(recordings *Recordings) (shard.Key, error) {
	c := j.Config
	c.Cepstra, c.MoreCepstra, c.IVector = frontend.CepstraConfig{}, nil, ivector.Config{}
	c.Mask, c.XVector = network.StackConfig{}, network.XVectorConfig{}
	c.Robust, c.Backend, c.Methods, c.NoiseMethods, c.Conditions = RobustConfig{}, backend.Config{}, nil, nil, nil
	c.Threshold, c.Credits = 0, ""
	files := j.Sources.Files()
	stamps, err := shard.Given(recordings.Work, shard.KeyOf("noise", files), func() (stamps []uint64, _ error) {
		for _, path := range files {
			stamps = append(stamps, shard.Stamp(path).ID())
		}
		return stamps, nil
	})
	return shard.KeyOf(recordings.Key, c, j.Seed, j.Sources.Types(), stamps), err
}

func samplesKey(samples []backend.Sample) shard.Key {
	ids := make([]uint64, len(samples))
	for i, s := range samples {
		vectors := dataset.Hash(string(shard.Bytes(s.Vector)))
		s.Vector = nil
		ids[i] = shard.KeyOf(s, vectors).ID()
	}
	return shard.KeyOf(ids)
}
