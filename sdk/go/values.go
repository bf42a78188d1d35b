package emberpod

import (
	"net/url"
	"strconv"
	"time"
)

// Milliseconds is a duration as the API reports it.
type Milliseconds float64

// Duration returns m as a [time.Duration].
func (m Milliseconds) Duration() time.Duration {
	return time.Duration(m * Milliseconds(time.Millisecond))
}

// count rounds away from zero, so that a short duration does not become the default.
func count(d, unit time.Duration) int64 {
	n := int64(d / unit)
	switch rest := d % unit; {
	case rest > 0:
		return n + 1
	case rest < 0:
		return n - 1
	}
	return n
}

func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

// params are a query's parameters, of which those with a zero value are left out.
type params map[string]any

func (p params) values() url.Values {
	query := url.Values{}
	for name, value := range p {
		switch value := value.(type) {
		case string:
			if value != "" {
				query.Set(name, value)
			}
		case int64:
			if value != 0 {
				query.Set(name, strconv.FormatInt(value, 10))
			}
		case int:
			if value != 0 {
				query.Set(name, strconv.Itoa(value))
			}
		case bool:
			if value {
				query.Set(name, "true")
			}
		case *bool:
			if value != nil {
				query.Set(name, strconv.FormatBool(*value))
			}
		case map[string]string:
			for key, text := range value {
				query.Set(name+"."+key, text)
			}
		default:
			panic("emberpod: the parameter " + name + " has no form in a query")
		}
	}
	return query
}
