package emberpod

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The kinds of [Error], for use with [errors.Is].
var (
	ErrValidation     = errors.New("emberpod: invalid request")   // 400 or 413, or refused before it was sent
	ErrAuthentication = errors.New("emberpod: not authenticated") // 401
	ErrPermission     = errors.New("emberpod: not permitted")     // 403
	ErrNotFound       = errors.New("emberpod: not found")         // 404
	ErrConflict       = errors.New("emberpod: conflict")          // 409
	ErrRateLimit      = errors.New("emberpod: over a limit")      // 429
	ErrServer         = errors.New("emberpod: server error")      // 5xx
	ErrAPI            = errors.New("emberpod: unexpected reply")  // Any other status
	ErrConnection     = errors.New("emberpod: no answer")         // None, or a part of one
)

// An Error is the failure of a call. Test for its kind with [errors.Is], and get at its fields
// with [errors.As].
type Error struct {
	// Status is the HTTP status, or 0 if there was no answer.
	Status int `json:"-"`
	// Code is such as "SANDBOX_NOT_FOUND", or empty if the answer was not Emberpod's.
	Code    string `json:"code"`
	Message string `json:"message"`
	// RequestID finds the request in the server's logs.
	RequestID string         `json:"request_id"`
	Details   map[string]any `json:"details"`

	cause      error
	retryAfter time.Duration
	unsent     bool
}

// Error returns the message, with the code and the request's id.
func (e *Error) Error() string {
	text := "emberpod: " + e.Message
	if e.Code != "" {
		text += " (" + e.Code + ")"
	}
	if e.RequestID != "" {
		text += " [request " + e.RequestID + "]"
	}
	return text
}

// Unwrap returns the network's or the decoder's error, if there is one.
func (e *Error) Unwrap() error { return e.cause }

// Is reports whether target is the error's kind.
func (e *Error) Is(target error) bool { return target == e.kind() }

func (e *Error) kind() error {
	switch e.Status {
	case 0:
		return ErrConnection
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return ErrValidation
	case http.StatusUnauthorized:
		return ErrAuthentication
	case http.StatusForbidden:
		return ErrPermission
	case http.StatusNotFound:
		return ErrNotFound
	case http.StatusConflict:
		return ErrConflict
	case http.StatusTooManyRequests:
		return ErrRateLimit
	}
	if e.Status >= http.StatusInternalServerError {
		return ErrServer
	}
	return ErrAPI
}

func invalidArgument(message string) *Error {
	return &Error{Status: http.StatusBadRequest, Code: "VALIDATION_ERROR", Message: message}
}

func connectionError(cause error) *Error { return &Error{Message: cause.Error(), cause: cause} }

func malformedReply(status int, cause error) *Error {
	return &Error{Status: status, Message: "the reply is not the API's: " + cause.Error(), cause: cause}
}

// refusal reads and closes a reply that is no success.
func refusal(response *http.Response) *Error {
	defer response.Body.Close()
	var reply struct{ Error Error }
	// A proxy's page, or a body that is cut, still has the kind of its status.
	body, _ := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	_ = json.Unmarshal(body, &reply)

	e := &reply.Error
	e.Status = response.StatusCode
	e.Message = cmp.Or(e.Message, fmt.Sprintf("the server answered with HTTP status %d", e.Status))
	e.RequestID = cmp.Or(e.RequestID, response.Header.Get("X-Request-Id"))
	after := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(after, 10, 32); err == nil {
		e.retryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(after); err == nil {
		e.retryAfter = time.Until(date)
	}
	return e
}

// statusOfCode is for a stream's error event, which has no status of its own.
func statusOfCode(code string) int {
	switch {
	case strings.HasSuffix(code, "_NOT_FOUND"):
		return http.StatusNotFound
	case strings.HasSuffix(code, "_NOT_RUNNING"), strings.HasSuffix(code, "_INVALID_STATE"):
		return http.StatusConflict
	case code == "OUTPUT_DROPPED":
		return http.StatusGone
	case strings.HasSuffix(code, "_UNAVAILABLE"), code == "SANDBOX_UNREACHABLE":
		return http.StatusServiceUnavailable
	}
	return http.StatusInternalServerError
}
