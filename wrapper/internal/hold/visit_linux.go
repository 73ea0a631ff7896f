package hold

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/shield"
	"github.com/hermex-dev/hermex/wrapper/internal/record"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
	"github.com/hermex-dev/hermex/wrapper/internal/wildcard"
)

// A visit is a Network.
type visit struct {
	network  *network // nil in that of a service's main process
	arrived  <-chan struct{}
	secrets  []standin.Secret
	listener Listener
	needs    NetworkNeeds
	record   *record.Record
	joins    mounts.Network
	depart   func() error

	mu        sync.Mutex
	refused   []string
	explained []string // those that a warning of their own tells of
	warnings  fault.Warnings
	recorded  map[[2]string]bool
	more      bool // than are kept
}

// The most refusals and other warnings that a launch keeps.
const mostRefused, mostWarnings = 100, 10

func (t *taker) visit(ctx context.Context, needs Needs, listener Listener) (err error) {
	v := &visit{secrets: needs.Order.Secrets, listener: listener, record: t.Record, recorded: map[[2]string]bool{}, needs: needs.Network}
	if needs.Network.MainPID != 0 {
		v.joins.Net = mainNetwork(ctx, needs.Network.MainPID)
	}
	switch shared := needs.Network.Shared; {
	case v.joins.Net != 0:
		v.depart = func() error { return unix.Close(v.joins.Net) }
	case shared != nil:
		err, v.depart = shared.join(v, needs), v.leaveShared
	default:
		if needs.Network.MainPID != 0 {
			t.Warnings.Add("restart the service, and run both as one user", "this step cannot enter the main process's network, so it has a loopback of its own")
		}
		_, err = startNetwork(v, needs)
		v.depart = func() error { return v.network.stop() }
	}
	if err == nil {
		v.depart = sync.OnceValue(v.depart)
		t.Network, t.undo = v, append(t.undo, v.depart, v.closeUser)
	}
	return err
}

func (v *visit) Enter(ctx context.Context, doubted string) (_ mounts.Network, err error) {
	if n := v.network; n != nil {
		if doubted != "" {
			n.doubted.Store(doubted)
		}
		var answer standin.Ready
		if answer, v.joins.Net, err = n.proxy.Await(ctx); err == nil && v.arrived != nil {
			err = n.await(ctx, v.arrived)
		}
		for _, warning := range answer.Warnings {
			v.listener.Warn(fault.New(warning.Hint, "%s", warning.Message))
		}
	}
	if err == nil && v.joins.User == 0 && !shield.Has(shield.SysAdmin) {
		if v.joins.User, err = unix.IoctlRetInt(v.joins.Net, unix.NS_GET_USERNS); err != nil {
			v.joins.User, err = 0, fault.New("check the limit on descriptors", "cannot enter the child's network: %v", err)
		}
	}
	return v.joins, fault.Waiting(ctx, err, "the proxy")
}

func (v *visit) closeUser() error {
	if v.joins.User == 0 {
		return nil
	}
	return unix.Close(v.joins.User)
}

// leaveShared first hears the last that concerns this launch, and then has the proxy forget its secrets.
func (v *visit) leaveShared() error {
	n := v.network
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second) // the proxy may have been stopped
	defer cancel()
	_ = n.await(ctx, n.update(func() {}))
	n.update(func() { n.visits = slices.DeleteFunc(n.visits, func(other *visit) bool { return other == v }) })
	return nil
}

func (v *visit) note(e standin.Event) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.addToRecord("reached", e.Reached)
	v.addToRecord("refused", e.Refused)
	var warning *fault.Error
	switch {
	case e.Reached != "":
	case e.Notice != nil && slices.ContainsFunc(v.warnings, func(old *fault.Error) bool { return old.Message == e.Notice.Message }):
	case e.Notice != nil && len(v.warnings) < mostWarnings:
		warning = fault.New(e.Notice.Hint, "%s", e.Notice.Message)
		if v.warnings = append(v.warnings, warning); e.Refused != "" {
			v.explained = append(v.explained, e.Refused)
		}
	case e.Notice == nil && slices.Contains(v.refused, e.Refused):
	case e.Notice == nil && len(v.refused) < mostRefused:
		warning, v.refused = refusal(e.Refused), append(v.refused, e.Refused)
	case !v.more:
		warning, v.more = tooMany(), true
	}
	if v.needs.Live && warning != nil {
		v.listener.Notice(warning)
	}
}

// addToRecord has each host once. A child that tries a great many fills no disk.
func (v *visit) addToRecord(event, host string) {
	const mostRecorded = 10000
	if key := [2]string{event, host}; v.record != nil && host != "" && !v.recorded[key] && len(v.recorded) < mostRecorded {
		if v.recorded[key] = true; len(v.recorded) == mostRecorded {
			host = "and more"
		}
		v.record.Add(record.Line{Event: event, Host: v.listener.Scrub(host)})
	}
}

func tooMany() *fault.Error {
	return fault.New("", "the network has more to report than hermex keeps for one launch")
}

func refusal(entries ...string) *fault.Error {
	const mostNamed = 10
	named := entries[:min(len(entries), mostNamed)]
	hint := `if that is meant, add network = ["` + strings.Join(named, `", "`) + `"] to the profile, or --network ` + strings.Join(named, ",")
	if slices.ContainsFunc(named, func(entry string) bool { return !strings.Contains(entry, ":") }) {
		hint += "; a bare name means ports 443 and 80"
	}
	return fault.New(hint, "the network refused %s", fault.List(entries, mostNamed))
}

func (v *visit) Leave() { _ = v.depart() } // the release returns the error

func (v *visit) Report() (refused []string, warnings fault.Warnings) {
	listed, unusable := v.network.now()
	v.mu.Lock()
	defer v.mu.Unlock()
	if refused = slices.Concat(v.refused, v.explained); v.needs.Live {
		return refused, nil
	}
	var unasked, others []string
	for _, entry := range v.refused {
		if slices.ContainsFunc(v.needs.Unasked, func(pattern string) bool { return wildcard.Match(pattern, entry) }) {
			unasked = append(unasked, entry)
		} else if !slices.Contains(listed, entry) { // it may have been added since
			others = append(others, entry)
		}
	}
	if warnings = v.warnings.Clone(); unusable != nil {
		warnings.Add(unusable.Hint, "%s", unusable.Message)
	}
	if unasked != nil {
		warnings.Add("", "the network refused %s, which %s asks for by itself and works without; if your own work needs one, add it with --network",
			strings.Join(unasked, ", "), v.needs.Agent)
	}
	if others != nil {
		warning := refusal(others...)
		warning.Hint += v.needs.Gateway
		warnings = append(warnings, warning)
	}
	if v.more {
		warnings = append(warnings, tooMany())
	}
	return refused, warnings
}
