package encoder

import "sync"

// A WorkerPool keeps the idle workers of one embedder. It is safe for concurrent use.
type WorkerPool struct {
	Embedder *Embedder
	idle     sync.Pool
}

// Get returns a worker, which is the caller's until Put.
func (p *WorkerPool) Get() *Worker {
	if w, ok := p.idle.Get().(*Worker); ok {
		return w
	}
	return p.Embedder.NewWorker()
}

// Put returns a worker to the pool.
func (p *WorkerPool) Put(w *Worker) { p.idle.Put(w) }
