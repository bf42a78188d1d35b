package emberpod

import (
	"context"
	"time"
)

// Computer is a sandbox's desktop, which starts at its first use.
type Computer struct {
	client *Client
	path   string
}

// A Point is a place on the screen, in pixels from its top left.
type Point struct {
	X int `json:"x"`
	Y int `json:"y"`
}

// A Region is a rectangle of the screen.
type Region struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

// ScreenshotOptions are the options of [Computer.Screenshot].
type ScreenshotOptions struct {
	Region *Region `json:"region,omitempty"`
	// Scale shrinks the picture, and is at most 1.
	Scale float64 `json:"scale,omitempty"`
	// Format is "png", the default, "jpeg" or "webp". The last two have a Quality, from 1 to 100.
	Format  string `json:"format,omitempty"`
	Quality int    `json:"quality,omitempty"`
}

// A Screenshot is a picture, as the bytes of a file of its Format.
type Screenshot struct {
	Image  []byte `json:"image"`
	Format string `json:"format"`
	Width  int    `json:"width"`
	Height int    `json:"height"`
}

// Screenshot takes a picture of the screen.
func (c *Computer) Screenshot(ctx context.Context, opts *ScreenshotOptions) (*Screenshot, error) {
	return fetch[Screenshot](ctx, c.client, post(c.path+"/screenshot", orZero(opts)))
}

// A Screen is the screen's size, and where the pointer is.
type Screen struct {
	Width  int   `json:"width"`
	Height int   `json:"height"`
	Cursor Point `json:"cursor"`
}

// Screen describes the screen.
func (c *Computer) Screen(ctx context.Context) (*Screen, error) {
	return fetch[Screen](ctx, c.client, get(c.path+"/screen", nil))
}

// MouseInput is one use of the mouse.
type MouseInput struct {
	// Action is "move", "click", "double_click", "triple_click", "drag", "down", "up" or "scroll".
	Action string `json:"action"`
	// At is where the pointer goes first, and To where a drag ends.
	At *Point `json:"-"`
	To *Point `json:"-"`
	// Button is "left", the default, "middle" or "right".
	Button string `json:"button,omitempty"`
	// Direction is "up", "down", "left" or "right", and Amount a number of notches to scroll.
	Direction string `json:"direction,omitempty"`
	Amount    int    `json:"amount,omitempty"`
	// Modifiers are keys to hold meanwhile, such as "ctrl+shift".
	Modifiers string `json:"modifiers,omitempty"`
}

// Mouse uses the mouse.
func (c *Computer) Mouse(ctx context.Context, input MouseInput) error {
	body := struct {
		MouseInput
		*Point
		ToX *int `json:"to_x,omitempty"`
		ToY *int `json:"to_y,omitempty"`
	}{MouseInput: input, Point: input.At}
	if input.To != nil {
		body.ToX, body.ToY = &input.To.X, &input.To.Y
	}
	return c.client.do(ctx, post(c.path+"/mouse", body), nil)
}

// KeyboardInput is one use of the keyboard.
type KeyboardInput struct {
	// Action is "type", which takes Text, or "key", "down" or "up", which take Keys.
	Action string `json:"action"`
	Text   string `json:"text,omitempty"`
	// Keys is a key such as "Enter", or a chord such as "ctrl+c".
	Keys string `json:"keys,omitempty"`
	// Delay follows each character of Text.
	Delay time.Duration `json:"-"`
}

// Keyboard uses the keyboard.
func (c *Computer) Keyboard(ctx context.Context, input KeyboardInput) error {
	body := struct {
		KeyboardInput
		Pause int64 `json:"delay_ms,omitempty"`
	}{input, count(input.Delay, time.Millisecond)}
	return c.client.do(ctx, post(c.path+"/keyboard", body), nil)
}
