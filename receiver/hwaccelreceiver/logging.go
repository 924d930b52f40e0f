package hwaccelreceiver

import (
	"maps"
	"strings"
	"time"
	"unicode"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// repeatAfter is how long trouble must stay away before its return is logged.
const repeatAfter = 10 * time.Minute

// snapshotLogger logs changes only: lasting trouble is one line, and so is
// trouble that comes and goes.
type snapshotLogger struct {
	logger   *zap.Logger
	now      time.Time
	lastSeen map[logKey]time.Time
	down     map[string]bool // by source
}

type logKey struct{ message, subject, detail string }

func newSnapshotLogger(logger *zap.Logger) *snapshotLogger {
	return &snapshotLogger{logger: logger, lastSeen: map[logKey]time.Time{}, down: map[string]bool{}}
}

func (l *snapshotLogger) log(s *model.Snapshot) {
	// This goes by the last scrape, so that a long interval repeats nothing.
	maps.DeleteFunc(l.lastSeen, func(_ logKey, seen time.Time) bool { return l.now.Sub(seen) > repeatAfter })
	l.now = s.Time
	for _, d := range s.Diagnostics {
		l.diagnostic(d)
	}
	for _, status := range s.Sources {
		l.source(status)
	}
	for i := range s.Events {
		l.event(&s.Events[i])
	}
}

func (l *snapshotLogger) isNew(key logKey) bool {
	_, seen := l.lastSeen[key]
	l.lastSeen[key] = l.now
	return !seen
}

func (l *snapshotLogger) once(level zapcore.Level, key logKey, fields ...zap.Field) {
	if l.isNew(key) {
		l.logger.Log(level, key.message, fields...)
	}
}

func (l *snapshotLogger) diagnostic(d model.Diagnostic) {
	cause := zap.String("cause", d.Text)
	switch d.Kind {
	case model.DiagnosticReadFailed:
		l.once(zap.WarnLevel, logKey{"Could not read everything", d.Subject, withoutDigits(d.Text)}, zap.String("subject", d.Subject), cause)
	case model.DiagnosticOutOfRange:
		l.once(zap.WarnLevel, logKey{"Dropped an out-of-range reading", d.Subject, d.Field}, zap.String("device", d.Subject), zap.String("field", d.Field), cause)
	case model.DiagnosticNote, model.DiagnosticOrdinalCaveat:
		l.once(zap.InfoLevel, logKey{message: d.Text}, zap.String("source", d.Subject))
	case model.DiagnosticWarning:
		l.once(zap.WarnLevel, logKey{message: d.Text}, zap.String("source", d.Subject))
	case model.DiagnosticMissingPrivileges:
		l.once(zap.InfoLevel, logKey{"More privilege would add readings", "", d.Text}, zap.String("readings", d.Text))
	case model.DiagnosticOwnFile:
		l.once(zap.WarnLevel, logKey{message: "Could not use a file of our own", subject: d.Subject}, zap.String("key", d.Subject), cause)
	case model.DiagnosticCloseFailed:
		l.logger.Warn("Source did not close", zap.String("source", d.Subject), cause)
	}
}

func (l *snapshotLogger) source(status model.SourceStatus) {
	name, wasDown := zap.String("source", status.Name), l.down[status.Name]
	l.down[status.Name] = !status.Up
	switch {
	case status.Up && wasDown:
		l.logger.Info("Source answers again", name)
	case !status.Up && (l.isNew(logKey{"", status.Name, withoutDigits(status.Error)}) || !wasDown):
		l.logger.Warn("Source failed", name, zap.String("cause", status.Error))
	}
}

// event logs verdicts, which cover the other events' causes, and each driver
// error code once, since one fault may repeat its code thousands of times.
func (l *snapshotLogger) event(e *model.Event) {
	level := zap.WarnLevel
	if e.Severity == model.SeverityInfo {
		level = zap.InfoLevel
	}
	fields := []zap.Field{zap.String("device", e.Device.Name), zap.String("id", e.Device.ID), zap.String("detail", e.Message)}
	switch e.Name {
	case model.EventStatusChanged:
		l.logger.Log(level, "Device status changed", fields...)
	case model.EventNodeChanged:
		l.logger.Log(level, "Node status changed", zap.String("detail", e.Message))
	case model.EventDriverError:
		l.once(level, logKey{"Driver announced an error", e.Device.ID, e.Error.Kind.Label(e.Error.Code)}, fields...)
	default:
	}
}

// withoutDigits keeps a counter or a process id from making an old cause look new.
func withoutDigits(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsDigit(r) {
			return -1
		}
		return r
	}, s)
}
