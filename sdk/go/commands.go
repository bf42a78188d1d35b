package emberpod

import (
	"context"
	"iter"
	"time"
)

// A Command is what to run. Make one with [Shell] or [Argv].
type Command struct{ value any }

// Shell returns a command that bash interprets.
func Shell(script string) Command { return Command{script} }

// Argv returns a command that runs program with exactly these arguments, and no shell.
func Argv(program string, args ...string) Command {
	return Command{append([]string{program}, args...)}
}

// An Outcome says how a command ended.
type Outcome string

// The outcomes.
const (
	OutcomeExited      Outcome = "exited"
	OutcomeSignaled    Outcome = "signaled"
	OutcomeTimedOut    Outcome = "timed_out"
	OutcomeKilled      Outcome = "killed"
	OutcomeOutOfMemory Outcome = "out_of_memory"
	OutcomeUnknown     Outcome = "unknown"
)

// RunOptions are the options of [Sandbox.Run] and [Sandbox.Stream].
type RunOptions struct {
	// WorkingDir is /workspace by default.
	WorkingDir string            `json:"working_dir,omitempty"`
	Env        map[string]string `json:"env,omitempty"`
	Stdin      []byte            `json:"stdin_base64,omitempty"`
	// Timeout is when the server kills the command. The default is 10 minutes.
	Timeout time.Duration `json:"-"`
}

// A Result is what a command wrote, and how it ended.
type Result struct {
	// ExecutionID is also its id among the sandbox's [Processes].
	ExecutionID string       `json:"execution_id"`
	ExitCode    int          `json:"exit_code"`
	Outcome     Outcome      `json:"outcome"`
	Elapsed     Milliseconds `json:"duration_ms"`
	// Stdout and Stderr have U+FFFD for bytes that are not UTF-8. [Processes.Logs] has the exact ones.
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
	// Truncated is set if the output passed the server's limit. A stream has none.
	Truncated bool `json:"truncated"`
}

// Run runs a command and waits for it. An exit code other than 0 is not an error.
// If ctx ends first, the command runs on.
func (s *Sandbox) Run(ctx context.Context, command Command, opts *RunOptions) (*Result, error) {
	return fetch[Result](ctx, s.client, s.execute(command, orZero(opts), false))
}

// Stream yields a command's output as it is written, and then its exit or an error. The command
// starts with the first loop over the iterator, and runs on if you leave that early.
func (s *Sandbox) Stream(ctx context.Context, command Command, opts *RunOptions) iter.Seq2[Event, error] {
	return s.client.events(ctx, s.execute(command, orZero(opts), true))
}

func (s *Sandbox) execute(command Command, o RunOptions, stream bool) call {
	return post(s.path+"/execute", struct {
		RunOptions
		Command any   `json:"command"`
		Limit   int64 `json:"timeout,omitempty"`
		Stream  bool  `json:"stream,omitempty"`
	}{o, command.value, count(o.Timeout, time.Millisecond), stream}).idempotent()
}
