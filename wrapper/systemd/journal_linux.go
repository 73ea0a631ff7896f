package systemd

import (
	"context"
	"log/slog"
	"maps"
	"strings"

	"github.com/coreos/go-systemd/v22/journal"
)

// Journal returns a handler that writes each attribute as a HERMEX_ field, or nil unless
// standard error is the journal. Call it before the environment is cleared.
func Journal() slog.Handler {
	if connected, _ := journal.StderrIsJournalStream(); !connected || !journal.Enabled() {
		return nil
	}
	return journalHandler{prefix: "HERMEX_", fields: map[string]string{"SYSLOG_IDENTIFIER": "hermex"}}
}

type journalHandler struct {
	prefix string
	fields map[string]string
}

func (journalHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h journalHandler) Handle(_ context.Context, record slog.Record) error {
	fields, message := maps.Clone(h.fields), record.Message
	for attr := range record.Attrs {
		fields[h.prefix+fieldName(attr.Key)] = attr.Value.Resolve().String()
		message += " " + attr.Key + "=" + attr.Value.Resolve().String()
	}
	priority := journal.PriInfo
	if record.Level >= slog.LevelWarn {
		priority = journal.PriWarning
	}
	return journal.Send(message, priority, fields)
}

func (h journalHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.fields = maps.Clone(h.fields)
	for _, attr := range attrs {
		h.fields[h.prefix+fieldName(attr.Key)] = attr.Value.Resolve().String()
	}
	return h
}

func (h journalHandler) WithGroup(name string) slog.Handler {
	h.prefix += fieldName(name) + "_"
	return h
}

func fieldName(key string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(key))
}
