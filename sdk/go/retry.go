package emberpod

import (
	"context"
	"math/rand/v2"
	"net/http"
	"time"
)

const (
	firstBackoff   = 100 * time.Millisecond
	mostDoublings  = 6
	cleanupTimeout = 30 * time.Second
)

// A retrier counts the failures of one call since it last made progress.
type retrier struct{ limit, failures int }

func (c *Client) newRetrier() *retrier { return &retrier{limit: c.maxRetries} }

func (t *retrier) progress() { t.failures = 0 }

// wait returns nil when it is time to send r again, and otherwise the error to give up with.
func (t *retrier) wait(ctx context.Context, r call, failure *Error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if t.failures >= t.limit || !r.mayRetry(failure) {
		return failure
	}
	backoff := firstBackoff << min(t.failures, mostDoublings)
	t.failures++
	return sleep(ctx, max(failure.retryAfter, backoff*3/4+rand.N(backoff/2)))
}

func (r call) mayRetry(failure *Error) bool {
	if failure.unsent {
		return true
	}
	if r.stream != nil {
		return false
	}
	switch failure.Status {
	case http.StatusTooManyRequests:
		return failure.Code == "RATE_LIMIT_EXCEEDED"
	case 0, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return r.method == http.MethodGet || r.key != ""
	}
	return false
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
