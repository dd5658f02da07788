package download

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"example.com/timbre/internal/parallel"
)

const (
	maxAttempts        = 5 // in a row without progress
	maxRetryDelay      = time.Minute
	defaultRetryDelay  = time.Second
	defaultIdleTimeout = time.Minute
)

// A Client makes requests through the proxy in HTTPS_PROXY, if any. Its zero value is ready for use.
type Client struct {
	Progress parallel.Progress
	// Log is told of each retry.
	Log func(message string)
	// RetryDelay doubles with each attempt that makes no progress. The default is a second.
	RetryDelay time.Duration
	// IdleTimeout ends an attempt that receives nothing. The default is a minute.
	IdleTimeout time.Duration

	transport http.RoundTripper
}

// A StatusError is an HTTP response that reports a failure.
type StatusError struct {
	Host string
	Code int
}

func (e StatusError) Error() string {
	return fmt.Sprintf("%s answered %d %s", e.Host, e.Code, http.StatusText(e.Code))
}

// A transientError is a failure that another attempt may not meet.
type transientError struct {
	error
	retryAfter time.Duration
}

func (e transientError) Unwrap() error { return e.error }

// retry calls attempt until it succeeds, fails permanently, or fails maxAttempts times without progress.
func (c *Client) retry(ctx context.Context, name string, attempt func() (hasProgressed bool, err error)) error {
	for failureCount, restartCount := 0, 0; ; failureCount++ {
		hasProgressed, err := attempt()
		transient, isTransient := errors.AsType[transientError](err)
		if hasProgressed {
			failureCount = 0
		} else if errors.Is(err, ErrWrongContent) {
			restartCount++
		}
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !isTransient || restartCount > 1:
			return err
		case failureCount+1 == maxAttempts:
			return fmt.Errorf("%w, after %d attempts. Check the connection and HTTPS_PROXY; the same command resumes",
				err, maxAttempts)
		}
		delay := min(max(cmp.Or(c.RetryDelay, defaultRetryDelay)<<failureCount, transient.retryAfter), maxRetryDelay)
		if c.Log != nil {
			c.Log(fmt.Sprintf("%s: %v; retrying in %v", name, err, delay))
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(delay):
		}
	}
}

// send makes one request for the bytes from offset. A HEAD request follows redirects only within its host,
// because the hub describes a file in the response that redirects to its storage.
func (c *Client) send(ctx context.Context, method, address string, offset int64) (*http.Response, error) {
	timeout := cmp.Or(c.IdleTimeout, defaultIdleTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	body := &idleBody{timeout: timeout, cancel: cancel}
	body.timer = time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no data for %v", timeout)) })
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, errors.Join(err, body.Close())
	}
	request.Header.Set("User-Agent", "timbre")
	request.Header.Set("Accept-Encoding", "identity") // Sizes and ranges refer to the file itself.
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	client := http.Client{Transport: c.transport}
	if method == http.MethodHead {
		client.CheckRedirect = func(next *http.Request, previous []*http.Request) error {
			if next.URL.Host != request.URL.Host || next.Response.Header.Get(linkedHash) != "" || len(previous) > 10 {
				return http.ErrUseLastResponse
			}
			return nil
		}
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok { // Its URL may be a signed one, which is not for logs.
		err = errors.Join(fmt.Errorf("cannot reach %s: %w", request.URL.Host, failure.Err), body.Close())
		if _, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err); isUntrusted {
			return nil, err
		}
		return nil, transientError{error: err}
	}
	body.source, response.Body = response.Body, body
	if response.StatusCode < http.StatusBadRequest {
		return response, nil
	}
	body.Close()
	failure := StatusError{response.Request.URL.Host, response.StatusCode}
	switch code := failure.Code; {
	case code == http.StatusRequestedRangeNotSatisfiable:
		return nil, fmt.Errorf("%w: it has fewer than %d bytes", ErrWrongContent, offset+1)
	case code >= http.StatusInternalServerError, code == http.StatusTooManyRequests, code == http.StatusRequestTimeout:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return nil, transientError{failure, time.Duration(seconds) * time.Second}
	}
	return nil, failure
}

// An idleBody cancels its request when no read returns within timeout.
type idleBody struct {
	source  io.ReadCloser
	timer   *time.Timer
	timeout time.Duration
	cancel  context.CancelCauseFunc
}

func (b *idleBody) Read(data []byte) (int, error) {
	b.timer.Reset(b.timeout)
	return b.source.Read(data)
}

func (b *idleBody) Close() error {
	b.timer.Stop()
	defer b.cancel(nil)
	if b.source == nil {
		return nil
	}
	return b.source.Close()
}
