// Package emberpod is the client of Emberpod, a self-hosted sandbox platform for AI agents.
//
// Start with [NewClient] and [Sandboxes.Create]. All handles are safe for concurrent use.
//
// No call has a timeout but its context's. Calls that are safe to repeat are retried, and streams
// and downloads that are cut resume by themselves. A failed call returns an [*Error], or the
// context's error if that ended first.
//
// A nil pointer to options, and a zero field in them, mean the server's default.
package emberpod

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"os"
	"strings"
)

// Version is the release of Emberpod that this package belongs to.
const Version = "0.1.0"

const apiPrefix = "/api/v1"

// A Client calls one Emberpod server with one API key.
type Client struct {
	Sandboxes   *Sandboxes
	Checkpoints *Checkpoints
	Artifacts   *Artifacts
	Secrets     *Secrets

	baseURL    string
	apiKey     func() string // A func, so that no verb of fmt prints the key.
	http       *http.Client
	maxRetries int
}

// An Option configures a [Client].
type Option func(*settings)

type settings struct {
	url, apiKey string
	http        http.Client
	maxRetries  int
}

// WithURL sets the server's URL. The default is $EMBERPOD_URL.
func WithURL(url string) Option { return func(s *settings) { s.url = url } }

// WithAPIKey sets the API key. The default is $EMBERPOD_API_KEY.
func WithAPIKey(key string) Option { return func(s *settings) { s.apiKey = key } }

// WithMaxRetries sets how many attempts may follow a call's first. The default is 4.
func WithMaxRetries(n int) Option { return func(s *settings) { s.maxRetries = n } }

// WithHTTPClient sends requests through a copy of client that follows no redirects.
// Its Timeout, if any, also cuts long commands short.
func WithHTTPClient(client *http.Client) Option { return func(s *settings) { s.http = *client } }

// NewClient returns a client, or [ErrValidation] if the URL or the key is missing or malformed.
// It does not contact the server.
func NewClient(options ...Option) (*Client, error) {
	s := settings{maxRetries: 4}
	for _, option := range options {
		option(&s)
	}
	baseURL, err := parseBaseURL(cmp.Or(s.url, os.Getenv("EMBERPOD_URL")))
	if err != nil {
		return nil, err
	}
	key := strings.TrimSpace(cmp.Or(s.apiKey, os.Getenv("EMBERPOD_API_KEY")))
	if key == "" {
		return nil, invalidArgument("no API key: use WithAPIKey, or set EMBERPOD_API_KEY")
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, invalidArgument("the API key has a space or a character that no key has")
	}
	s.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

	c := &Client{baseURL: baseURL, apiKey: func() string { return key }, http: &s.http, maxRetries: s.maxRetries}
	c.Sandboxes, c.Checkpoints, c.Artifacts, c.Secrets = &Sandboxes{c}, &Checkpoints{c}, &Artifacts{c}, &Secrets{c}
	return c, nil
}

func parseBaseURL(text string) (string, error) {
	text = strings.TrimRight(strings.TrimSpace(text), "/")
	if text == "" {
		return "", invalidArgument("no URL: use WithURL, or set EMBERPOD_URL")
	}
	u, err := url.Parse(text)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || strings.ContainsAny(text, "?#@") {
		return "", invalidArgument("the URL must have the form http[s]://host[:port][/path]")
	}
	return strings.TrimSuffix(text, apiPrefix) + apiPrefix, nil
}

// RequestOptions are the optional parts of a [Client.Request].
type RequestOptions struct {
	Query url.Values
	// Body is sent as JSON.
	Body any
	// IdempotencyKey lets the request be retried. Set it only for a route that takes one.
	IdempotencyKey string
}

// Request calls any route of the API, such as "/templates", and decodes its JSON reply into reply,
// unless that is nil. The path is below /api/v1; escape what you put in it with [url.PathEscape].
func (c *Client) Request(ctx context.Context, method, path string, opts *RequestOptions, reply any) error {
	o := orZero(opts)
	path = "/" + strings.Trim(strings.TrimPrefix(path, apiPrefix+"/"), "/")
	return c.do(ctx, call{method: strings.ToUpper(method), path: path, query: o.Query, json: o.Body, key: o.IdempotencyKey}, reply)
}
