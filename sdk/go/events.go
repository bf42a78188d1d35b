package emberpod

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/http"
)

// An EventType says what an [Event] holds.
type EventType string

// The types of event.
const (
	EventStdout EventType = "stdout"
	EventStderr EventType = "stderr"
	EventExit   EventType = "exit"
)

// An Event is a piece of a command's output or, last of all, its exit.
type Event struct {
	Type EventType `json:"type"`
	// Data is the text of [EventStdout] or [EventStderr]. No character is split between events.
	Data string `json:"data"`

	// These are set for [EventExit].
	ExitCode  int          `json:"code"`
	Outcome   Outcome      `json:"outcome"`
	Elapsed   Milliseconds `json:"duration_ms"`
	Truncated bool         `json:"truncated"`
}

// events yields a command's events up to its exit, over as many connections as that takes.
func (c *Client) events(ctx context.Context, r call) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		s := eventStream{client: c, call: r, retries: c.newRetrier()}
		s.call.header = http.Header{"Accept": {"text/event-stream"}}
		for {
			err := s.follow(ctx, yield)
			var cut cutError
			if errors.As(err, &cut) {
				if err = s.retries.wait(ctx, r, connectionError(cut.error)); err == nil {
					continue
				}
			}
			if err != nil {
				yield(Event{}, err)
			}
			return
		}
	}
}

// A cutError ends a connection before the exit.
type cutError struct{ error }

// An eventStream keeps in its call's header where to resume.
type eventStream struct {
	client  *Client
	call    call
	retries *retrier
}

// follow reads one connection. It returns nil after the exit, or once yield wants no more.
func (s *eventStream) follow(ctx context.Context, yield func(Event, error) bool) error {
	response, err := s.client.open(ctx, s.call, s.retries)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if id := response.Header.Get("X-Execution-ID"); id != "" {
		s.call.header.Set("X-Execution-ID", id)
	}
	lines := bufio.NewReader(response.Body)
	for {
		id, data, err := readEvent(lines)
		if err != nil {
			return cutError{err}
		}
		s.retries.progress() // A heartbeat counts, since a command may be quiet for hours.
		if id != "" {
			s.call.header.Set("Last-Event-ID", id)
		}
		event, err := decodeEvent(data)
		if err != nil {
			return err
		}
		if event.Type != "" && !yield(event, nil) {
			return nil
		}
		if event.Type == EventExit {
			_, _ = io.Copy(io.Discard, lines) // Lets the connection be used again.
			return nil
		}
	}
}

// readEvent reads one whole server-sent event.
func readEvent(lines *bufio.Reader) (id string, data []byte, err error) {
	for {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return "", nil, err
		}
		if line = bytes.TrimRight(line, "\r\n"); len(line) == 0 {
			return id, data, nil
		}
		switch name, value, _ := bytes.Cut(line, []byte(":")); string(name) {
		case "id":
			id = string(bytes.TrimSpace(value))
		case "data":
			data = append(data, value...)
		}
	}
}

// decodeEvent returns the zero Event for a heartbeat, or a type that callers are not shown.
func decodeEvent(data []byte) (event Event, err error) {
	if len(data) == 0 {
		return event, nil
	}
	var head struct{ Type EventType }
	if err = json.Unmarshal(data, &head); err == nil {
		switch head.Type {
		case EventStdout, EventStderr, EventExit:
			err = json.Unmarshal(data, &event)
		case "error":
			failure := new(Error)
			if err = json.Unmarshal(data, failure); err == nil {
				failure.Status = statusOfCode(failure.Code)
				return event, failure
			}
		}
	}
	if err != nil {
		return event, malformedReply(http.StatusOK, err)
	}
	return event, nil
}
