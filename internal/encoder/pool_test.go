package encoder

import "testing"

func TestAWorkerKeepsOneBatchOfOtherWorkersStatistics(t *testing.T) {
	for name, e := range newStreamingEmbedders() {
		pool := WorkerPool{Embedder: e}
		producer, consumer := pool.Get(), pool.Get()
		for range 2 * BatchSize {
			must(consumer.Finish([]*Statistics{producer.NewStatistics()}))
		}
		if len(consumer.spare) != BatchSize {
			t.Errorf("%s: got %d spare statistics, expected %d", name, len(consumer.spare), BatchSize)
		}
	}
}
