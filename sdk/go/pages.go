package emberpod

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"strconv"
)

// An item's identity is the first of these that it has. Files, which page by cursor, have none.
type identity struct {
	ID        string `json:"id"`
	ProcessID string `json:"process_id"`
	SandboxID string `json:"sandbox_id"`
}

// list yields the items under field, and asks for each page when it is reached. An error is last.
// The caller may delete items meanwhile: none is skipped or repeated for that.
func list[T any](ctx context.Context, c *Client, path, field string, filter params) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		query := filter.values()
		seen := map[string]bool{}
		for offset, total := 0, 0; ; {
			var page map[string]json.RawMessage
			if err := c.do(ctx, get(path, query), &page); err != nil {
				yield(nil, err)
				return
			}
			var items []*T
			var ids []identity
			var pagination struct {
				Total      int    `json:"total"`
				HasMore    bool   `json:"has_more"`
				NextCursor string `json:"next_cursor"`
			}
			if err := errors.Join(json.Unmarshal(page[field], &items), json.Unmarshal(page[field], &ids),
				json.Unmarshal(page["pagination"], &pagination)); err != nil {
				yield(nil, malformedReply(http.StatusOK, err))
				return
			}
			removed := total - pagination.Total
			total = pagination.Total
			if removed > 0 && offset > 0 {
				// Later items have moved up, into pages that were read already.
				offset = max(0, offset-removed)
				query.Set("offset", strconv.Itoa(offset))
				continue
			}
			for i, item := range items {
				id := cmp.Or(ids[i].ID, ids[i].ProcessID, ids[i].SandboxID)
				if id != "" && seen[id] {
					continue
				}
				seen[id] = true
				if !yield(item, nil) {
					return
				}
			}
			switch {
			case pagination.HasMore && pagination.NextCursor != "":
				query.Set("cursor", pagination.NextCursor)
			case pagination.HasMore && len(items) > 0:
				offset += len(items)
				query.Set("offset", strconv.Itoa(offset))
			default:
				return
			}
		}
	}
}
