package emberpod

import (
	"context"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/http"
	"strings"
	"sync"
)

// A download is a reply's body that resumes when it is cut.
type download struct {
	ctx     context.Context
	cancel  context.CancelFunc
	client  *Client
	call    call
	retries *retrier
	etag    string
	digest  hash.Hash // Set if the ETag is the content's checksum.

	mu     sync.Mutex // Close may come from another goroutine than Read.
	body   io.ReadCloser
	offset int64
	err    error
}

func (c *Client) download(ctx context.Context, r call, digest hash.Hash) (io.ReadCloser, error) {
	ctx, cancel := context.WithCancel(ctx)
	d := &download{ctx: ctx, cancel: cancel, client: c, call: r, retries: c.newRetrier(), digest: digest}
	if err := d.open(); err != nil {
		cancel()
		return nil, err
	}
	return d, nil
}

func (d *download) open() error {
	if d.offset > 0 {
		d.call.header = http.Header{"Range": {fmt.Sprintf("bytes=%d-", d.offset)}, "If-Range": {d.etag}}
	}
	response, err := d.client.open(d.ctx, d.call, d.retries)
	if err != nil {
		return err
	}
	if d.offset == 0 {
		d.etag = response.Header.Get("ETag")
	} else if !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", d.offset)) {
		response.Body.Close()
		return &Error{Status: http.StatusConflict, Code: "FILE_CHANGED", Message: "the file changed during its download"}
	}
	d.body = response.Body
	return nil
}

func (d *download) Read(p []byte) (n int, err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for n == 0 && len(p) > 0 && d.err == nil {
		n, d.err = d.body.Read(p)
		if n > 0 {
			d.offset += int64(n)
			d.retries.progress()
			if d.digest != nil {
				d.digest.Write(p[:n])
			}
		}
		if d.err == io.EOF && d.isDamaged() {
			d.err = &Error{Status: http.StatusInternalServerError, Code: "CHECKSUM_MISMATCH", Message: "the artifact differs from its checksum"}
		} else if d.err != nil && d.err != io.EOF {
			d.err = d.resume(connectionError(d.err))
		}
	}
	return n, d.err
}

// The gateway cuts a damaged artifact short, but cannot check the range that then resumes it.
func (d *download) isDamaged() bool {
	resumed := d.call.header.Get("Range") != ""
	return resumed && d.digest != nil && !strings.Contains(d.etag, hex.EncodeToString(d.digest.Sum(nil)))
}

func (d *download) resume(failure *Error) error {
	d.body.Close()
	if d.offset > 0 && d.etag == "" {
		return failure
	}
	if err := d.retries.wait(d.ctx, d.call, failure); err != nil {
		return err
	}
	return d.open()
}

func (d *download) Close() error {
	d.cancel()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.body.Close()
}
