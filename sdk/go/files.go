package emberpod

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// Files are a sandbox's files. A relative path starts at /workspace.
type Files struct {
	client *Client
	path   string
}

// An Entry describes a file. For a link, all but its names and Kind are its target's.
type Entry struct {
	Name string `json:"name"`
	Path string `json:"path"`
	// Type is "directory" or "file".
	Type string `json:"type"`
	// Kind is "file", "directory", "symlink", "fifo", "socket" or "device".
	Kind       string `json:"kind"`
	LinkTarget string `json:"link_target,omitempty"`
	Size       int64  `json:"size"`
	UID        int    `json:"uid"`
	GID        int    `json:"gid"`
	// Mode is octal, such as "0644".
	Mode       string    `json:"mode"`
	ModifiedAt time.Time `json:"modified_at"`
	// Skipped marks a directory that a listing could not enter.
	Skipped bool `json:"skipped,omitempty"`
}

// WriteOptions are the options of [Files.Write] and [Files.Upload].
type WriteOptions struct {
	// Mode is the permission bits. By default a file keeps its own, and a new one gets 0o644.
	Mode fs.FileMode
}

// Write replaces a file atomically, and makes its parent directories.
func (f *Files) Write(ctx context.Context, path string, data []byte, opts *WriteOptions) error {
	r := f.upload(path, orZero(opts))
	r.bytes = data
	return f.client.do(ctx, r, nil)
}

// Upload is [Files.Write] for all that source yields, in constant memory.
// If source fails, the old file stays.
func (f *Files) Upload(ctx context.Context, path string, source io.Reader, opts *WriteOptions) error {
	r := f.upload(path, orZero(opts))
	r.stream = source
	return f.client.do(ctx, r, nil)
}

func (f *Files) upload(path string, o WriteOptions) call {
	query := url.Values{"path": {path}}
	if o.Mode != 0 {
		query.Set("mode", "0"+strconv.FormatUint(uint64(o.Mode.Perm()), 8))
	}
	return call{method: http.MethodPut, path: f.path + "/upload", query: query}
}

// Read returns a file's content.
func (f *Files) Read(ctx context.Context, path string) ([]byte, error) {
	content, err := f.Download(ctx, path)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// Download opens a file for reading; the caller closes it. A read returns [io.EOF] only after
// the whole file.
func (f *Files) Download(ctx context.Context, path string) (io.ReadCloser, error) {
	return f.client.download(ctx, get(f.path+"/download", url.Values{"path": {path}}), nil)
}

// ListFilesOptions are the options of [Files.List].
type ListFilesOptions struct {
	// Recursive lists the whole tree, and Depth that many levels of it.
	Recursive bool
	Depth     int
	PageSize  int
}

// List yields what is in a directory, sorted by name.
func (f *Files) List(ctx context.Context, path string, opts *ListFilesOptions) iter.Seq2[*Entry, error] {
	o := orZero(opts)
	return list[Entry](ctx, f.client, f.path+"/list", "files",
		params{"path": path, "recursive": o.Recursive, "depth": o.Depth, "limit": o.PageSize})
}

// Stat describes a file.
func (f *Files) Stat(ctx context.Context, path string) (*Entry, error) {
	return fetch[Entry](ctx, f.client, get(f.path+"/stat", url.Values{"path": {path}}))
}

// Mkdir makes a directory and its parents, unless they exist.
func (f *Files) Mkdir(ctx context.Context, path string) error {
	return f.client.do(ctx, post(f.path+"/mkdir", map[string]string{"path": path}), nil)
}

// MoveOptions are the options of [Files.Move].
type MoveOptions struct {
	// NoOverwrite makes an existing destination an [ErrConflict].
	NoOverwrite bool
}

// Move renames a file or directory. The destination is the new name itself.
func (f *Files) Move(ctx context.Context, source, destination string, opts *MoveOptions) error {
	body := map[string]any{"source": source, "destination": destination, "overwrite": !orZero(opts).NoOverwrite}
	return f.client.do(ctx, post(f.path+"/move", body), nil)
}

// DeleteOptions are the options of [Files.Delete].
type DeleteOptions struct {
	// Recursive also deletes what is in a directory.
	Recursive bool
}

// Delete removes a file, a link or a directory.
func (f *Files) Delete(ctx context.Context, path string, opts *DeleteOptions) error {
	r := remove(f.path)
	r.query = params{"path": path, "recursive": orZero(opts).Recursive}.values()
	return f.client.do(ctx, r, nil)
}
