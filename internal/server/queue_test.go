package server

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestOverloadIsRefusedAndAStopFinishesTheAccepted(t *testing.T) {
	const capacity = 3
	r, clip := start(t, func(c *Config) { c.Workers, c.Queue = 1, capacity-1 }), wav(15, "slt-1")
	release, replies := r.occupy(), make(chan reply)
	for range 10 * capacity {
		go func() { replies <- r.send(r.request("POST /v1/embed", clip)) }()
	}
	for range 9 * capacity {
		if got := <-replies; got.status != http.StatusTooManyRequests || got.header.Get("Retry-After") == "" {
			t.Errorf("got %d %s", got.status, got.text)
		}
	}
	r.call(200, "GET /readyz")
	go func() { _ = r.stop() }() // The clean-up checks its result.
	for {
		connection, err := net.Dial("tcp", r.address)
		if err != nil {
			break
		}
		check(t, connection.Close())
		time.Sleep(time.Millisecond)
	}
	release()
	for range capacity {
		if got := <-replies; got.status != http.StatusOK {
			t.Errorf("an accepted request got %d %s", got.status, got.text)
		}
	}
}

func TestADroppedRequestDoesNoWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, clip := startInMemory(t, func(c *Config) { c.Workers = 1 }), example("slt-1")
		release := r.occupy()
		ctx, drop := context.WithCancel(t.Context())
		go r.send(r.request("POST /v1/enroll?speaker=ann", clip).WithContext(ctx))
		go r.send(r.request("POST /v1/enroll?speaker=ann", clip, clip).WithContext(ctx))
		synctest.Wait()
		waitingCount := len(r.queue.admitted)
		drop()
		synctest.Wait()
		if waitingCount != 2 || len(r.queue.admitted) != 0 {
			t.Errorf("%d requests waited, and %d still do", waitingCount, len(r.queue.admitted))
		}
		release()
		if got := r.expect(200, r.request("GET /v1/speakers")); strings.Contains(got.text, "ann") {
			t.Errorf("the store holds %s", got.text)
		}
	})
}

func TestTimeLimits(t *testing.T) {
	r := start(t, func(c *Config) { c.Workers, c.Timeout = 1, time.Second })
	defer r.occupy()()
	if got := r.expect(503, r.request("POST /v1/embed", []byte("never decoded"))); got.header.Get("Retry-After") == "" {
		t.Error("there is no Retry-After")
	}
	stalled, writer := io.Pipe()
	defer writer.Close()
	request := r.request("POST /v1/embed")
	request.Body, request.ContentLength = stalled, -1
	r.expect(408, request)
}
