package emberpod

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// Secrets are the organization's secrets, which sandboxes get as environment variables.
type Secrets struct{ client *Client }

// A Secret describes a secret. No call returns its value.
type Secret struct {
	ID    string   `json:"id"`
	Name  string   `json:"name"`
	Scope string   `json:"scope"`
	Hosts []string `json:"hosts,omitempty"`
	// Placeholder is what sandboxes see of a secret that has Hosts.
	Placeholder            string    `json:"placeholder,omitempty"`
	AllowedSandboxPatterns []string  `json:"allowed_sandbox_patterns,omitempty"`
	ExpiresAt              time.Time `json:"expires_at,omitzero"`
	CreatedAt              time.Time `json:"created_at"`
	UpdatedAt              time.Time `json:"updated_at"`
}

// SecretOptions restrict a secret. In an update, a nil field stays as it is, and an empty slice or
// a pointer to the zero time clears it.
type SecretOptions struct {
	// Scope is "sandbox", the default, for every new sandbox, or "manual" for injection only.
	Scope string `json:"scope,omitempty"`
	// Hosts keep the value out of sandboxes: the egress proxy puts it into requests to these alone.
	Hosts                  []string   `json:"hosts,omitzero"`
	AllowedSandboxPatterns []string   `json:"allowed_sandbox_patterns,omitzero"`
	ExpiresAt              *time.Time `json:"-"`
}

func (o SecretOptions) body(name, value string) any {
	var expiry any
	if o.ExpiresAt != nil && o.ExpiresAt.IsZero() {
		expiry = ""
	} else if o.ExpiresAt != nil {
		expiry = o.ExpiresAt.UTC()
	}
	return struct {
		SecretOptions
		Name   string `json:"name,omitempty"`
		Value  string `json:"value"`
		Expiry any    `json:"expires_at,omitempty"`
	}{o, name, value, expiry}
}

// Create stores a secret under the name of its variable.
func (s *Secrets) Create(ctx context.Context, name, value string, opts *SecretOptions) (*Secret, error) {
	return fetch[Secret](ctx, s.client, post("/secrets", orZero(opts).body(name, value)))
}

// Update gives a secret a new value.
func (s *Secrets) Update(ctx context.Context, name, value string, opts *SecretOptions) (*Secret, error) {
	return fetch[Secret](ctx, s.client, call{method: http.MethodPut, path: "/secrets" + segment(name), json: orZero(opts).body("", value)})
}

// ListSecretsOptions are the options of [Secrets.List].
type ListSecretsOptions struct{ PageSize int }

// List yields the secrets, sorted by name.
func (s *Secrets) List(ctx context.Context, opts *ListSecretsOptions) iter.Seq2[*Secret, error] {
	return list[Secret](ctx, s.client, "/secrets", "secrets", params{"limit": orZero(opts).PageSize})
}

// Delete removes a secret.
func (s *Secrets) Delete(ctx context.Context, name string) error {
	return s.client.do(ctx, remove("/secrets"+segment(name)), nil)
}

// InjectSecrets gives these secrets to the sandbox's later commands, and returns their names.
func (s *Sandbox) InjectSecrets(ctx context.Context, names ...string) ([]string, error) {
	return s.inject(ctx, map[string][]string{"secrets": names})
}

// InjectAllSecrets is [Sandbox.InjectSecrets] for every secret that the sandbox may have.
func (s *Sandbox) InjectAllSecrets(ctx context.Context) ([]string, error) {
	return s.inject(ctx, map[string]bool{"all": true})
}

func (s *Sandbox) inject(ctx context.Context, body any) ([]string, error) {
	var reply struct{ Injected []string }
	err := s.client.do(ctx, post(s.path+"/secrets/inject", body), &reply)
	return reply.Injected, err
}
