package emberpod

import (
	"context"
	"crypto/sha256"
	"io"
	"iter"
	"time"
)

// Artifacts are files that outlive their sandboxes. [Sandbox.UploadArtifact] makes one.
type Artifacts struct{ client *Client }

// An Artifact describes a kept file.
type Artifact struct {
	ID          string            `json:"id"`
	SandboxID   string            `json:"sandbox_id"`
	OrgID       string            `json:"org_id"`
	Path        string            `json:"path"`
	ContentType string            `json:"content_type"`
	Metadata    map[string]string `json:"metadata"`
	Size        int64             `json:"size"`
	// Checksum is its SHA-256, in hex.
	Checksum  string    `json:"checksum"`
	CreatedAt time.Time `json:"created_at"`
	// ExpiresAt is zero if it never expires.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// RemotePath is its key in the server's storage.
	RemotePath string `json:"remote_path"`
}

// ArtifactOptions are the options of [Sandbox.UploadArtifact].
type ArtifactOptions struct {
	// ContentType goes by the file's extension by default.
	ContentType string            `json:"content_type,omitempty"`
	Metadata    map[string]string `json:"metadata,omitempty"`
	ExpiresIn   time.Duration     `json:"-"`
}

// UploadArtifact keeps one of the sandbox's files as an artifact.
func (s *Sandbox) UploadArtifact(ctx context.Context, path string, opts *ArtifactOptions) (*Artifact, error) {
	o := orZero(opts)
	body := struct {
		ArtifactOptions
		Path     string `json:"path"`
		Lifetime int64  `json:"expires_in,omitempty"`
	}{o, path, count(o.ExpiresIn, time.Second)}
	return fetch[Artifact](ctx, s.client, post(s.path+"/artifacts/upload", body).idempotent())
}

// ListArtifactsOptions narrow a list of artifacts.
type ListArtifactsOptions struct {
	SandboxID string
	Metadata  map[string]string
	PageSize  int
}

// List yields the artifacts, newest first.
func (a *Artifacts) List(ctx context.Context, opts *ListArtifactsOptions) iter.Seq2[*Artifact, error] {
	o := orZero(opts)
	return list[Artifact](ctx, a.client, "/artifacts", "artifacts",
		params{"sandbox_id": o.SandboxID, "metadata": o.Metadata, "limit": o.PageSize})
}

// Get describes an artifact.
func (a *Artifacts) Get(ctx context.Context, id string) (*Artifact, error) {
	return fetch[Artifact](ctx, a.client, get("/artifacts"+segment(id), nil))
}

// Download opens an artifact for reading; the caller closes it. A read returns [io.EOF] only after
// all of it.
func (a *Artifacts) Download(ctx context.Context, id string) (io.ReadCloser, error) {
	return a.client.download(ctx, get("/artifacts"+segment(id)+"/download", nil), sha256.New())
}

// URLOptions are the options of [Artifacts.URL].
type URLOptions struct {
	// ExpiresIn is from an hour, the default, to a day.
	ExpiresIn time.Duration
}

// An ArtifactURL downloads an artifact without a key.
type ArtifactURL struct {
	URL       string    `json:"url"`
	ExpiresAt time.Time `json:"expires_at"`
}

// URL returns a presigned URL for an artifact.
func (a *Artifacts) URL(ctx context.Context, id string, opts *URLOptions) (*ArtifactURL, error) {
	query := params{"expires_in": count(orZero(opts).ExpiresIn, time.Second)}.values()
	return fetch[ArtifactURL](ctx, a.client, get("/artifacts"+segment(id)+"/url", query))
}

// Delete removes an artifact.
func (a *Artifacts) Delete(ctx context.Context, id string) error {
	return a.client.do(ctx, remove("/artifacts"+segment(id)), nil)
}
