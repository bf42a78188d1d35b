package emberpod

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
)

// A call is a request, in a form that can be sent more than once.
type call struct {
	method, path string
	query        url.Values
	header       http.Header
	key          string // Idempotency-Key

	// At most one of these is the body.
	json   any
	bytes  []byte
	stream io.Reader
}

func get(path string, query url.Values) call {
	return call{method: http.MethodGet, path: path, query: query}
}

func post(path string, body any) call { return call{method: http.MethodPost, path: path, json: body} }

func remove(path string) call { return call{method: http.MethodDelete, path: path} }

// idempotent marks a call to a route that takes Idempotency-Key.
func (r call) idempotent() call {
	r.key = rand.Text()
	return r
}

func segment(name string) string { return "/" + url.PathEscape(name) }

// checkPath refuses the ids that no escaping keeps from reaching another route.
func checkPath(path string) error {
	path, _, _ = strings.Cut(path, "?")
	for name := range strings.SplitSeq(path[1:], "/") {
		if name == "" || name == "." || name == ".." {
			return invalidArgument(`an id or a name cannot be empty, "." or ".."`)
		}
	}
	return nil
}

// fetch makes a call, and returns its decoded reply.
func fetch[T any](ctx context.Context, c *Client, r call) (*T, error) {
	reply := new(T)
	if err := c.do(ctx, r, reply); err != nil {
		return nil, err
	}
	return reply, nil
}

func (c *Client) do(ctx context.Context, r call, reply any) error {
	retries := c.newRetrier()
	for {
		response, err := c.open(ctx, r, retries)
		if err != nil {
			return err
		}
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil {
			if err := retries.wait(ctx, r, connectionError(err)); err != nil {
				return err
			}
			continue
		}
		if len(body) == 0 && (reply == nil || response.StatusCode == http.StatusNoContent) {
			return nil
		}
		if reply == nil {
			reply = new(json.RawMessage)
		}
		if err := json.Unmarshal(body, reply); err != nil {
			return malformedReply(response.StatusCode, err)
		}
		return nil
	}
}

// open returns a successful reply, whose body the caller closes.
func (c *Client) open(ctx context.Context, r call, retries *retrier) (*http.Response, error) {
	if err := checkPath(r.path); err != nil {
		return nil, err
	}
	for {
		response, err := c.attempt(ctx, r)
		failure, ok := err.(*Error)
		if !ok {
			return response, err
		}
		if err := retries.wait(ctx, r, failure); err != nil {
			return nil, err
		}
	}
}

func (c *Client) attempt(ctx context.Context, r call) (*http.Response, error) {
	var dialed, connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { dialed.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	request, err := c.newRequest(ctx, r)
	if err != nil {
		return nil, fmt.Errorf("emberpod: %w", err)
	}
	response, err := c.http.Do(request)
	if err != nil {
		var source sourceError
		if errors.As(err, &source) {
			return nil, fmt.Errorf("emberpod: reading the upload: %w", source.error)
		}
		failure := connectionError(err)
		failure.unsent = dialed.Load() && !connected.Load()
		return nil, failure
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, refusal(response)
	}
	return response, nil
}

func (c *Client) newRequest(ctx context.Context, r call) (*http.Request, error) {
	target := c.baseURL + r.path
	if query := r.query.Encode(); query != "" && strings.Contains(r.path, "?") {
		target += "&" + query
	} else if query != "" {
		target += "?" + query
	}
	request, err := http.NewRequestWithContext(ctx, r.method, target, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, r.header)
	request.Header.Set("Authorization", "ApiKey "+c.apiKey())
	request.Header.Set("User-Agent", "emberpod-go/"+Version)
	request.Header.Set("Accept-Encoding", "identity") // A download resumes by the file's own offsets.
	if r.key != "" {
		request.Header.Set("Idempotency-Key", r.key)
	}
	body := r.bytes
	if r.json != nil {
		request.Header.Set("Content-Type", "application/json")
		if body, err = json.Marshal(r.json); err != nil {
			return nil, err
		}
	} else if r.bytes != nil || r.stream != nil {
		request.Header.Set("Content-Type", "application/octet-stream")
	}
	// With a Body and no GetBody, net/http resends nothing by itself. Without a Body, it resends only
	// what is safe to repeat. An empty Body would go as one of unknown length, even in a GET.
	if r.stream != nil {
		request.Body, request.ContentLength = io.NopCloser(sourceReader{r.stream}), -1
	} else if len(body) > 0 {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	return request, nil
}

// A sourceReader marks the errors of the caller's reader, to tell them from the network's.
type sourceReader struct{ io.Reader }

type sourceError struct{ error }

func (r sourceReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && err != io.EOF {
		err = sourceError{err}
	}
	return n, err
}
