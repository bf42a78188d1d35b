package emberpod

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"net/http"
	"strconv"
)

// list yields the items under field, and asks for each page when it is reached. An error is last.
func list[T any](ctx context.Context, c *Client, path, field string, filter params) iter.Seq2[*T, error] {
	return func(yield func(*T, error) bool) {
		query := filter.values()
		for offset := 0; ; {
			var page map[string]json.RawMessage
			if err := c.do(ctx, get(path, query), &page); err != nil {
				yield(nil, err)
				return
			}
			var items []*T
			var pagination struct {
				HasMore    bool   `json:"has_more"`
				NextCursor string `json:"next_cursor"`
			}
			if err := errors.Join(json.Unmarshal(page[field], &items), json.Unmarshal(page["pagination"], &pagination)); err != nil {
				yield(nil, malformedReply(http.StatusOK, err))
				return
			}
			for _, item := range items {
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
