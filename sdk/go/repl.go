package emberpod

import (
	"context"
	"time"
)

// REPL runs cells of code in Jupyter kernels, which keep their state from one cell to the next.
type REPL struct {
	client *Client
	path   string
}

// CellOptions are the options of [REPL.Run] and [REPL.RunIn].
type CellOptions struct {
	// Language chooses the default session of [REPL.Run]. The default is "python".
	Language string `json:"language,omitempty"`
	// Env is for this cell alone.
	Env map[string]string `json:"env,omitempty"`
	// Timeout is when the cell is interrupted. The default is 10 minutes.
	Timeout time.Duration `json:"-"`
}

// A CellResult is what a notebook would show for a cell.
type CellResult struct {
	SessionID   string `json:"session_id"`
	ExecutionID string `json:"execution_id"`
	// Status is "ok", "error" or "timed_out".
	Status         string       `json:"status"`
	ExecutionCount int          `json:"execution_count"`
	Outputs        []CellOutput `json:"outputs"`
	Truncated      bool         `json:"truncated"`
	// Restarted is set if the kernel was replaced, and its state lost.
	Restarted bool         `json:"restarted"`
	Elapsed   Milliseconds `json:"duration_ms"`
}

// A CellOutput is one output of a cell, as in a notebook file.
type CellOutput struct {
	// Type is "stream", "execute_result", "display_data" or "error".
	Type string `json:"output_type"`

	// A stream has a Name, "stdout" or "stderr", and Text.
	Name string `json:"name,omitempty"`
	Text string `json:"text,omitempty"`

	// A result or a display has Data by media type, with images in base64.
	Data           map[string]any `json:"data,omitempty"`
	Metadata       map[string]any `json:"metadata,omitempty"`
	ExecutionCount int            `json:"execution_count,omitempty"`

	// An error has these.
	ErrorName  string   `json:"ename,omitempty"`
	ErrorValue string   `json:"evalue,omitempty"`
	Traceback  []string `json:"traceback,omitempty"`
}

// Run runs a cell in a language's default session. An exception in the cell is not an error.
func (r *REPL) Run(ctx context.Context, code string, opts *CellOptions) (*CellResult, error) {
	return r.execute(ctx, r.path, code, orZero(opts))
}

// RunIn runs a cell in a session of [REPL.CreateSession], in that session's language.
func (r *REPL) RunIn(ctx context.Context, sessionID, code string, opts *CellOptions) (*CellResult, error) {
	o := orZero(opts)
	o.Language = ""
	return r.execute(ctx, r.path+"/sessions"+segment(sessionID), code, o)
}

func (r *REPL) execute(ctx context.Context, path, code string, o CellOptions) (*CellResult, error) {
	body := struct {
		CellOptions
		Code  string `json:"code"`
		Limit int64  `json:"timeout,omitempty"`
	}{o, code, count(o.Timeout, time.Millisecond)}
	return fetch[CellResult](ctx, r.client, post(path+"/execute", body).idempotent())
}

// SessionOptions describe a new session.
type SessionOptions struct {
	// Language is "python" by default.
	Language   string            `json:"language,omitempty"`
	WorkingDir string            `json:"cwd,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
}

// A Session describes a kernel.
type Session struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	Kernel   string `json:"kernel"`
	// Status is "starting", "idle", "busy" or "dead".
	Status         string    `json:"status"`
	WorkingDir     string    `json:"cwd"`
	ExecutionCount int       `json:"execution_count"`
	CreatedAt      time.Time `json:"created_at"`
	// Default is set for the session that [REPL.Run] uses, and Warm if its kernel was waiting.
	Default bool `json:"default"`
	Warm    bool `json:"warm"`
}

// CreateSession starts a kernel with a state of its own.
func (r *REPL) CreateSession(ctx context.Context, opts *SessionOptions) (*Session, error) {
	return fetch[Session](ctx, r.client, post(r.path+"/sessions", orZero(opts)).idempotent())
}

// DeleteSession kills a session's kernel.
func (r *REPL) DeleteSession(ctx context.Context, sessionID string) error {
	return r.client.do(ctx, remove(r.path+"/sessions"+segment(sessionID)), nil)
}
