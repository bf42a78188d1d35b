// The driver turns each line of JSON into one call of the SDK. See ../README.md.
package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"

	"emberpod.dev/emberpod"
)

var kinds = map[string]error{
	"validation": emberpod.ErrValidation, "authentication": emberpod.ErrAuthentication,
	"permission": emberpod.ErrPermission, "not_found": emberpod.ErrNotFound,
	"conflict": emberpod.ErrConflict, "rate_limit": emberpod.ErrRateLimit,
	"server": emberpod.ErrServer, "api": emberpod.ErrAPI, "connection": emberpod.ErrConnection,
}

func main() {
	d := driver{sandboxes: map[string]*emberpod.Sandbox{}}
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var line struct {
			Call string
			Args arguments
		}
		if err := in.Decode(&line); err == io.EOF {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		if err := out.Encode(reply(d.call(line.Call, line.Args))); err != nil {
			log.Fatal(err)
		}
	}
}

func reply(value any, err error) map[string]any {
	if err == nil {
		return map[string]any{"value": value}
	}
	fields := map[string]any{"kind": "other", "message": err.Error()}
	if e := (*emberpod.Error)(nil); errors.As(err, &e) {
		fields = map[string]any{"status": e.Status, "code": e.Code, "message": e.Message, "request_id": e.RequestID, "details": e.Details}
	}
	for name, kind := range kinds {
		if errors.Is(err, kind) {
			fields["kind"] = name
		}
	}
	return map[string]any{"error": fields}
}
