package schema

import "time"

type logLine struct {
	Time   time.Time `json:"time"`
	Device string    `json:"device,omitempty"`
	Text   string    `json:"text,omitempty"`
	match
}

type match struct {
	Signature string `json:"signature,omitempty"`
	Server    string `json:"server,omitempty"`
	PID       int    `json:"pid,omitempty"`
}
