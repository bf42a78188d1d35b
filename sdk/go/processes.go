package emberpod

import (
	"context"
	"iter"
	"net/http"
	"time"
)

// Processes are a sandbox's commands, running or ended.
type Processes struct {
	client *Client
	path   string
}

// A Process describes a command at one moment.
type Process struct {
	ID      string   `json:"process_id"`
	Name    string   `json:"name,omitempty"`
	Command []string `json:"command"`
	// CommandTruncated is set if Command has only the first 4 KiB.
	CommandTruncated bool   `json:"command_truncated"`
	WorkingDir       string `json:"working_dir,omitempty"`
	Restart          string `json:"restart"`
	// Background is false for a command of [Sandbox.Run] or [Sandbox.Stream].
	Background bool `json:"background"`
	PID        int  `json:"pid"`
	// Status is "running", "exited", "killed", "timed_out" or "lost".
	Status string `json:"status"`
	// Outcome, ExitCode and EndedAt are zero while it runs.
	Outcome   Outcome      `json:"outcome,omitempty"`
	ExitCode  *int         `json:"exit_code"`
	EndedAt   time.Time    `json:"ended_at,omitzero"`
	StartedAt time.Time    `json:"started_at"`
	Elapsed   Milliseconds `json:"duration_ms"`
	// LogOpen is set while more output may come.
	LogOpen bool       `json:"log_open"`
	PTY     *Terminal  `json:"pty"`
	Log     LogSizes   `json:"log"`
	Stdin   StdinState `json:"stdin"`
	// LastError explains [OutcomeOutOfMemory] and [OutcomeUnknown].
	LastError string `json:"last_error,omitempty"`
	// BytesWritten is what a [Processes.WriteStdin] added.
	BytesWritten int64 `json:"bytes_written,omitempty"`
}

// LogSizes say how much a process has written.
type LogSizes struct {
	StdoutBytes int64 `json:"stdout_bytes"`
	StderrBytes int64 `json:"stderr_bytes"`
}

// StdinState says whether a process takes input, and how much it has taken.
type StdinState struct {
	Open  bool  `json:"open"`
	Bytes int64 `json:"bytes"`
}

// A Terminal is a terminal's size. The default is 80 by 24.
type Terminal struct {
	Cols int `json:"cols,omitempty"`
	Rows int `json:"rows,omitempty"`
}

// StartOptions are the options of [Processes.Start].
type StartOptions struct {
	// Name is to list it by, and need not be unique.
	Name       string            `json:"name,omitempty"`
	WorkingDir string            `json:"working_dir,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	// StdinOpen keeps its input open for [Processes.WriteStdin].
	StdinOpen bool `json:"stdin_open,omitempty"`
	// PTY runs it on a terminal.
	PTY *Terminal `json:"pty,omitempty"`
	// Timeout is when the server kills it. The default is never.
	Timeout time.Duration `json:"-"`
}

// Start runs a command in the background.
func (p *Processes) Start(ctx context.Context, command Command, opts *StartOptions) (*Process, error) {
	o := orZero(opts)
	body := struct {
		StartOptions
		Command any   `json:"command,omitempty"`
		Limit   int64 `json:"timeout_seconds,omitempty"`
	}{o, command.value, count(o.Timeout, time.Second)}
	return fetch[Process](ctx, p.client, post(p.path, body).idempotent())
}

// Get returns a process as it is now.
func (p *Processes) Get(ctx context.Context, id string) (*Process, error) {
	return fetch[Process](ctx, p.client, get(p.path+segment(id), nil))
}

// ListProcessesOptions narrow a list of processes.
type ListProcessesOptions struct {
	Status     string
	Name       string
	Background *bool
	PageSize   int
}

// List yields the processes, newest first.
func (p *Processes) List(ctx context.Context, opts *ListProcessesOptions) iter.Seq2[*Process, error] {
	o := orZero(opts)
	return list[Process](ctx, p.client, p.path, "processes",
		params{"status": o.Status, "name": o.Name, "background": o.Background, "limit": o.PageSize})
}

// LogsOptions choose a range of output.
type LogsOptions struct {
	// Stream is "stdout", the default, or "stderr".
	Stream string
	// Offset and Limit are in bytes. The default limit is 4 MiB.
	Offset, Limit int64
}

// Logs are a range of a process's output.
type Logs struct {
	ProcessID string `json:"process_id"`
	Stream    string `json:"stream"`
	Status    string `json:"status"`
	// Data is the bytes from Offset up to NextOffset.
	Data       []byte `json:"data"`
	Offset     int64  `json:"offset"`
	NextOffset int64  `json:"next_offset"`
	// EndOffset is how much has been written.
	EndOffset int64 `json:"end_offset"`
	// EOF is set if that is all so far, and LogOpen if more may come.
	EOF     bool `json:"eof"`
	LogOpen bool `json:"log_open"`
	// Truncated is set if the log no longer holds the offset that was asked for.
	Truncated bool `json:"truncated"`
}

// Logs returns what a process has written, without waiting for more.
func (p *Processes) Logs(ctx context.Context, id string, opts *LogsOptions) (*Logs, error) {
	o := orZero(opts)
	query := params{"stream": o.Stream, "offset": o.Offset, "limit": o.Limit}.values()
	return fetch[Logs](ctx, p.client, get(p.path+segment(id)+"/logs", query))
}

// Stream yields a process's output from its start, and then its exit or an error.
func (p *Processes) Stream(ctx context.Context, id string) iter.Seq2[Event, error] {
	return p.client.events(ctx, get(p.path+segment(id)+"/stream", nil))
}

// StdinOptions are the options of [Processes.WriteStdin].
type StdinOptions struct {
	// Close gives the process an end of file after the data, which may be empty.
	Close bool
}

// WriteStdin writes to a process's input, and returns once all of data is in its pipe.
func (p *Processes) WriteStdin(ctx context.Context, id string, data []byte, opts *StdinOptions) (*Process, error) {
	query := params{"close": orZero(opts).Close}.values()
	return fetch[Process](ctx, p.client, call{method: http.MethodPost, path: p.path + segment(id) + "/stdin", query: query, bytes: data})
}

// Signal sends a signal, such as "TERM", to a process's group. It does not wait for the effect.
func (p *Processes) Signal(ctx context.Context, id, signal string) (*Process, error) {
	return fetch[Process](ctx, p.client, post(p.path+segment(id)+"/signal", map[string]string{"signal": signal}))
}

// Kill kills a process and its descendants, and returns when they are gone.
func (p *Processes) Kill(ctx context.Context, id string) (*Process, error) {
	return fetch[Process](ctx, p.client, remove(p.path+segment(id)))
}
