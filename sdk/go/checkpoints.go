package emberpod

import (
	"context"
	"iter"
	"time"
)

// Checkpoints are the organization's saved file trees. [Sandbox.Checkpoint] makes one.
type Checkpoints struct{ client *Client }

// A Checkpoint describes a sandbox's saved files.
type Checkpoint struct {
	ID          string            `json:"id"`
	SandboxID   string            `json:"sandbox_id"`
	OrgID       string            `json:"org_id"`
	Name        string            `json:"name"`
	Description string            `json:"description,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	CreatedAt   time.Time         `json:"created_at"`
	// Size is the files' bytes, and StoredBytes what they added to storage.
	Size         int64    `json:"size"`
	StoredBytes  int64    `json:"stored_bytes"`
	FileCount    int      `json:"file_count"`
	Checksum     string   `json:"checksum"`
	IncludeEnv   bool     `json:"include_env"`
	IncludePaths []string `json:"include_paths"`
	ExcludePaths []string `json:"exclude_paths"`
	// SkippedCount files could not be saved, and ChangedCount were written to while they were read.
	SkippedCount int `json:"skipped_count"`
	ChangedCount int `json:"changed_count"`
	// Skipped and Changed are the first 100 of each.
	Skipped []SkippedFile `json:"skipped"`
	Changed []ChangedFile `json:"changed"`
}

// A SkippedFile is one that a checkpoint lacks, in whole or in part.
type SkippedFile struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// A ChangedFile is one that may be torn in a checkpoint.
type ChangedFile struct {
	Path string `json:"path"`
}

// CheckpointOptions are the options of [Sandbox.Checkpoint].
type CheckpointOptions struct {
	Description string            `json:"description,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	// IncludePaths replace the default of /workspace, /home/user and the writable paths.
	IncludePaths []string `json:"include_paths,omitempty"`
	// ExcludePaths are paths or globs, such as "node_modules".
	ExcludePaths []string `json:"exclude_paths,omitempty"`
	// IncludeEnv also saves the sandbox's variables, but no secret.
	IncludeEnv bool `json:"include_env,omitempty"`
}

// Checkpoint saves the sandbox's files.
func (s *Sandbox) Checkpoint(ctx context.Context, name string, opts *CheckpointOptions) (*Checkpoint, error) {
	body := struct {
		CheckpointOptions
		Name string `json:"name"`
	}{orZero(opts), name}
	return fetch[Checkpoint](ctx, s.client, post(s.path+"/checkpoints", body).idempotent())
}

// RestoreOptions are the options of [Sandbox.Restore].
type RestoreOptions struct {
	// Exact also deletes the files that the checkpoint lacks.
	Exact bool `json:"exact,omitempty"`
	// NoOverwrite keeps the files that exist.
	NoOverwrite bool `json:"-"`
	// RestoreEnv also restores the variables.
	RestoreEnv bool `json:"restore_env,omitempty"`
}

// Restore writes a checkpoint's files into the sandbox.
func (s *Sandbox) Restore(ctx context.Context, checkpointID string, opts *RestoreOptions) error {
	o := orZero(opts)
	body := struct {
		RestoreOptions
		ID        string `json:"checkpoint_id"`
		Overwrite bool   `json:"overwrite"`
	}{o, checkpointID, !o.NoOverwrite}
	return s.client.do(ctx, post(s.path+"/checkpoints/restore", body), nil)
}

// ListCheckpointsOptions narrow a list of checkpoints.
type ListCheckpointsOptions struct {
	SandboxID string
	PageSize  int
}

// List yields the checkpoints.
func (c *Checkpoints) List(ctx context.Context, opts *ListCheckpointsOptions) iter.Seq2[*Checkpoint, error] {
	o := orZero(opts)
	return list[Checkpoint](ctx, c.client, "/checkpoints", "checkpoints", params{"sandbox_id": o.SandboxID, "limit": o.PageSize})
}

// Get describes a checkpoint.
func (c *Checkpoints) Get(ctx context.Context, id string) (*Checkpoint, error) {
	return fetch[Checkpoint](ctx, c.client, get("/checkpoints"+segment(id), nil))
}

// Delete removes a checkpoint.
func (c *Checkpoints) Delete(ctx context.Context, id string) error {
	return c.client.do(ctx, remove("/checkpoints"+segment(id)), nil)
}
