package emberpod

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"time"
)

// Sandboxes creates and finds sandboxes.
type Sandboxes struct{ client *Client }

// CreateOptions describe a new sandbox.
type CreateOptions struct {
	Image    string `json:"image,omitempty"`
	Template string `json:"template,omitempty"`
	// CheckpointID starts it with a checkpoint's files.
	CheckpointID string  `json:"checkpoint_id,omitempty"`
	CPUs         float64 `json:"cpus,omitempty"`
	// Memory and EphemeralStorage are such as "512Mi" or "2Gi".
	Memory           string `json:"memory,omitempty"`
	EphemeralStorage string `json:"ephemeral_storage,omitempty"`
	// Isolation is "container", "gvisor", "kata", "firecracker" or "wasm".
	Isolation string `json:"isolation,omitempty"`
	GPU       *GPU   `json:"gpu,omitempty"`
	// WritablePaths are directories of the image, of which it gets writable copies.
	WritablePaths []string `json:"writable_paths,omitempty"`
	// Env is given to every command.
	Env      map[string]string `json:"env,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
	// Private hides it from the organization's other members. Nil leaves that to its checkpoint.
	Private *bool         `json:"private,omitempty"`
	Egress  *EgressPolicy `json:"egress,omitempty"`
	// Timeout is its lifetime, and IdleTimeout how long it may go unused.
	Timeout     time.Duration `json:"-"`
	IdleTimeout time.Duration `json:"-"`
	// OnExpiry is "stop" or "pause".
	OnExpiry string `json:"on_expiry,omitempty"`
	// Queue makes a create that finds no room wait for it, for up to QueueTimeout.
	Queue        bool          `json:"queue,omitempty"`
	QueueTimeout time.Duration `json:"-"`
}

// A GPU is a number of GPUs, of any type if Type is empty.
type GPU struct {
	Count int    `json:"count"`
	Type  string `json:"type,omitempty"`
}

// An EgressPolicy says which hosts a sandbox may reach.
type EgressPolicy struct {
	// Default is "allow" or "deny".
	Default string   `json:"default,omitempty"`
	Allow   []string `json:"allow,omitzero"`
	Deny    []string `json:"deny,omitzero"`
}

// Create returns a running sandbox. If the server queues the request, Create waits for its turn,
// and withdraws it if ctx ends first.
func (s *Sandboxes) Create(ctx context.Context, opts *CreateOptions) (*Sandbox, error) {
	o := orZero(opts)
	body := struct {
		CreateOptions
		Lifetime int64 `json:"timeout_seconds,omitempty"`
		Idle     int64 `json:"idle_timeout_seconds,omitempty"`
		Queued   int64 `json:"queue_timeout_seconds,omitempty"`
	}{o, count(o.Timeout, time.Second), count(o.IdleTimeout, time.Second), count(o.QueueTimeout, time.Second)}
	reply, err := fetch[struct {
		SandboxInfo
		RequestID string `json:"request_id"`
	}](ctx, s.client, post("/sandbox/create", body).idempotent())
	if err != nil {
		return nil, err
	}
	if reply.Status == "queued" {
		return s.await(ctx, "/requests"+segment(reply.RequestID))
	}
	return s.client.sandbox(&reply.SandboxInfo), nil
}

func (s *Sandboxes) await(ctx context.Context, path string) (*Sandbox, error) {
	for pause := firstBackoff; sleep(ctx, pause) == nil; pause = min(pause*3/2, 2*time.Second) {
		request, err := fetch[queuedRequest](ctx, s.client, get(path, nil))
		if err != nil {
			s.withdraw(ctx, path)
			return nil, err
		}
		if request.Status != "queued" {
			return request.result(s.client)
		}
	}
	s.withdraw(ctx, path)
	return nil, ctx.Err()
}

// withdraw is a courtesy: if it fails, the request or its sandbox expires.
func (s *Sandboxes) withdraw(ctx context.Context, path string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	if !errors.Is(s.client.do(ctx, remove(path), nil), ErrConflict) {
		return
	}
	if request, err := fetch[queuedRequest](ctx, s.client, get(path, nil)); err == nil {
		if sandbox, err := request.result(s.client); err == nil {
			_ = sandbox.Stop(ctx)
		}
	}
}

type queuedRequest struct {
	Status         string          `json:"status"`
	ResponseStatus int             `json:"response_status"`
	Response       json.RawMessage `json:"response"`
}

func (r *queuedRequest) result(c *Client) (*Sandbox, error) {
	var response struct {
		SandboxInfo
		Error Error `json:"error"`
	}
	if err := json.Unmarshal(r.Response, &response); err != nil {
		return nil, malformedReply(http.StatusOK, err)
	}
	if r.Status != "completed" {
		response.Error.Status = r.ResponseStatus
		return nil, &response.Error
	}
	return c.sandbox(&response.SandboxInfo), nil
}

// Get returns the sandbox with that id, or [ErrNotFound] if it has ended.
func (s *Sandboxes) Get(ctx context.Context, id string) (*Sandbox, error) {
	info, err := fetch[SandboxInfo](ctx, s.client, get("/sandbox"+segment(id), nil))
	if err != nil {
		return nil, err
	}
	return s.client.sandbox(info), nil
}

// ListSandboxesOptions narrow a list of sandboxes.
type ListSandboxesOptions struct {
	// Status is "creating", "running" or "paused". Paused sandboxes are listed only if asked for.
	Status string
	// Metadata must all match.
	Metadata map[string]string
	PageSize int
}

// List yields the organization's sandboxes.
func (s *Sandboxes) List(ctx context.Context, opts *ListSandboxesOptions) iter.Seq2[*Sandbox, error] {
	o := orZero(opts)
	infos := list[SandboxInfo](ctx, s.client, "/sandboxes", "sandboxes",
		params{"status": o.Status, "metadata": o.Metadata, "limit": o.PageSize})
	return func(yield func(*Sandbox, error) bool) {
		for info, err := range infos {
			if err != nil {
				yield(nil, err)
			} else if !yield(s.client.sandbox(info), nil) {
				return
			}
		}
	}
}
