package emberpod

import (
	"context"
	"errors"
	"time"
)

// A Sandbox is a handle on one sandbox. Defer [Sandbox.Close] to stop it when you are done.
type Sandbox struct {
	// SandboxInfo is how it was when the handle was made. [Sandbox.Info] says how it is now.
	SandboxInfo

	Processes *Processes
	Files     *Files
	REPL      *REPL
	Computer  *Computer

	client *Client
	path   string
}

func (c *Client) sandbox(info *SandboxInfo) *Sandbox {
	path := "/sandbox" + segment(info.ID)
	return &Sandbox{
		SandboxInfo: *info,
		Processes:   &Processes{c, path + "/processes"},
		Files:       &Files{c, path + "/files"},
		REPL:        &REPL{c, path + "/repl"},
		Computer:    &Computer{c, path},
		client:      c,
		path:        path,
	}
}

// SandboxInfo describes a sandbox at one moment.
type SandboxInfo struct {
	ID        string `json:"sandbox_id"`
	OrgID     string `json:"org_id"`
	SessionID string `json:"session_id"`
	// Status is "creating", "running" or "paused".
	Status             string            `json:"status"`
	CreatedAt          time.Time         `json:"created_at"`
	ExpiresAt          time.Time         `json:"expires_at"`
	CPUs               string            `json:"cpus"`
	Memory             string            `json:"memory"`
	EphemeralStorage   string            `json:"ephemeral_storage"`
	Isolation          string            `json:"isolation"`
	Image              string            `json:"image"`
	ResourceClass      string            `json:"resource_class"`
	Metadata           map[string]string `json:"metadata"`
	Private            bool              `json:"private"`
	Template           string            `json:"template,omitempty"`
	WritablePaths      []string          `json:"writable_paths,omitempty"`
	GPU                *GPU              `json:"gpu,omitempty"`
	IdleTimeoutSeconds int               `json:"idle_timeout_seconds,omitempty"`
	OnExpiry           string            `json:"on_expiry,omitempty"`
	PausedAt           time.Time         `json:"paused_at,omitzero"`
	ResumedAt          time.Time         `json:"resumed_at,omitzero"`
	Pausing            bool              `json:"pausing,omitempty"`
	PauseError         *PauseError       `json:"pause_error,omitempty"`
	PodIP              string            `json:"pod_ip,omitempty"`
	StartupMetrics     *StartupMetrics   `json:"startup_metrics,omitempty"`
	Budget             *Budget           `json:"budget,omitempty"`
}

// A PauseError says why the last pause failed.
type PauseError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// StartupMetrics say how long a sandbox took to start.
type StartupMetrics struct {
	// Warm is set if the warm pool served it.
	Warm        bool           `json:"warm"`
	Total       Milliseconds   `json:"total_ms"`
	PodCreation Milliseconds   `json:"pod_creation_ms"`
	PodReady    Milliseconds   `json:"pod_ready_ms"`
	Phases      []StartupPhase `json:"phases"`
}

// A StartupPhase is one step of a start.
type StartupPhase struct {
	Name    string       `json:"name"`
	Elapsed Milliseconds `json:"durationMs"`
}

// A Budget is what a sandbox may spend. A nil limit is none.
type Budget struct {
	MaxCostCents      *int64    `json:"max_cost_cents"`
	MaxRuntimeSeconds *int64    `json:"max_runtime_seconds"`
	OnExhausted       string    `json:"on_exhausted"`
	ExhaustedAt       time.Time `json:"exhausted_at,omitzero"`
	ExhaustedReason   string    `json:"exhausted_reason,omitempty"`
}

// Info asks the server how the sandbox is now.
func (s *Sandbox) Info(ctx context.Context) (*SandboxInfo, error) {
	return fetch[SandboxInfo](ctx, s.client, get(s.path, nil))
}

// Extend lengthens the sandbox's lifetime by d, up to the plan's longest.
func (s *Sandbox) Extend(ctx context.Context, d time.Duration) (*SandboxInfo, error) {
	body := map[string]int64{"additional_seconds": count(d, time.Second)}
	return fetch[SandboxInfo](ctx, s.client, post(s.path+"/extend", body).idempotent())
}

// Pause saves the sandbox's files and ends its processes, until [Sandbox.Resume].
func (s *Sandbox) Pause(ctx context.Context) (*SandboxInfo, error) {
	return fetch[SandboxInfo](ctx, s.client, post(s.path+"/pause", struct{}{}).idempotent())
}

// ResumeOptions are the options of [Sandbox.Resume].
type ResumeOptions struct {
	// Timeout is the new lifetime. The default is the one that it was created with.
	Timeout time.Duration
}

// Resume brings a paused sandbox back.
func (s *Sandbox) Resume(ctx context.Context, opts *ResumeOptions) (*SandboxInfo, error) {
	body := struct {
		Lifetime int64 `json:"timeout_seconds,omitempty"`
	}{count(orZero(opts).Timeout, time.Second)}
	return fetch[SandboxInfo](ctx, s.client, post(s.path+"/resume", body).idempotent())
}

// ForkOptions are the options of [Sandbox.Fork].
type ForkOptions struct {
	// Count is how many to make. The default is 1.
	Count int `json:"count,omitempty"`
	// Metadata replaces the parent's.
	Metadata map[string]string `json:"metadata,omitzero"`
	// Timeout is their lifetime.
	Timeout time.Duration `json:"-"`
}

// Fork makes new sandboxes with this one's files.
func (s *Sandbox) Fork(ctx context.Context, opts *ForkOptions) ([]*Sandbox, error) {
	o := orZero(opts)
	body := struct {
		ForkOptions
		Lifetime int64 `json:"timeout_seconds,omitempty"`
	}{o, count(o.Timeout, time.Second)}
	reply, err := fetch[struct{ Sandboxes []SandboxInfo }](ctx, s.client, post(s.path+"/fork", body).idempotent())
	if err != nil {
		return nil, err
	}
	forks := make([]*Sandbox, len(reply.Sandboxes))
	for i, info := range reply.Sandboxes {
		forks[i] = s.client.sandbox(&info)
	}
	return forks, nil
}

// Stop ends the sandbox and discards its files.
func (s *Sandbox) Stop(ctx context.Context) error {
	return s.client.do(ctx, remove(s.path).idempotent(), nil)
}

// Close is [Sandbox.Stop] for use with defer: it needs no context, tries for up to 30 seconds,
// and succeeds if the sandbox has already ended.
func (s *Sandbox) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if err := s.Stop(ctx); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}
