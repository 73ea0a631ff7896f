package plan

import (
	"cmp"
	"os"
	"path/filepath"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/diagnose"
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/hold"
	"github.com/hermex-dev/hermex/wrapper/internal/manager"
	"github.com/hermex-dev/hermex/wrapper/internal/profile"
	"github.com/hermex-dev/hermex/wrapper/internal/record"
	"github.com/hermex-dev/hermex/wrapper/internal/source"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

// Checked is an Input, with the decisions that nothing fetched can change.
type Checked struct {
	in      Input
	dir     string   // absolute, or "" for the caller's
	here    string   // the caller's, if a context variable needs it
	args    []string // nil without a command
	shield  shieldChoice
	scratch hold.Scratch // "" for none
	proxy   proxy
	record  record.Place
}

// Check refuses what it can without reading a source or searching the files. It changes nothing.
// It reads only the env file of an optional secret, to see whether the name is there.
// It goes on after a refusal, so that an explanation can still be made from its result.
func Check(in Input) (Checked, error) {
	in.Absent, in.NoInput = !in.Way.Here, in.Bare
	if in.Way.Here {
		in.Profile = profile.WithoutAbsent(in.Profile, in.Lacks)
	}
	c := Checked{in: in}
	var dirErr, scratchErr, shieldErr, proxyErr, recordErr, argsErr error
	c.record, recordErr = chooseRecord(in)
	c.dir, dirErr = absolute(cmp.Or(in.Dir, in.Profile.Dir))
	if in.Profile.Context != nil { // by its logical path, which a deputy no longer knows when it has cleared its environment
		c.here, _ = os.Getwd()
	}
	c.scratch, scratchErr = chooseScratch(in)
	c.shield, shieldErr = chooseShield(in.Profile, in.Way)
	c.proxy, proxyErr = chooseProxy(in)
	c.args, argsErr = arguments(in.Request, in.Profile)
	err := cmp.Or(fault.OfRequest(in.Fault), CheckKeys(profile.Declared(in.Profile), in.Way.Here || in.Way.Stored), in.Way.Refusal, dirErr, scratchErr, shieldErr, proxyErr, recordErr, fault.OfRequest(argsErr))
	if err == nil {
		err = cmp.Or(fault.OfRequest(checkClaims(in)), checkCommands(in))
	}
	if err == nil && in.Way.Here {
		err = cmp.Or(checkDir(c.dir, in.Request), checkSources(in.Set), checkSystemd(in.Profile))
	}
	return c, err
}

// Sources is what to fetch.
func (c Checked) Sources() source.Set { return c.in.Set }

// Timeout is the shorter of the request's and the profile's, or 0 for none.
func (c Checked) Timeout() time.Duration {
	a, b := c.in.Timeout, c.in.Profile.Timeout
	if a > 0 && b > 0 {
		return min(a, b)
	}
	return max(a, b, 0)
}

// Rehearse refuses what [Make] would with the values so far, and what else is sure to fail.
func (c Checked) Rehearse(values source.Values) error {
	c.in.Explain, c.in.rehearsal = true, true
	_, err := Make(c, values, hold.Held{})
	return err
}

// Needs is what to hold.
func (c Checked) Needs(values source.Values) (n hold.Needs) {
	p := c.in.Profile
	if !c.in.Way.Here {
		return n
	}
	n = hold.Needs{Extra: values.Files, InPlace: c.in.Way.InPlace, Shielded: c.shield.abi > 0, Proxy: c.proxy.program, Lock: p.Inhibit, Record: c.record}
	if n.Lock != "" {
		n.LockFor = "running " + filepath.Base(c.args[0])
	}
	if n.Proxy != "" {
		n.Order = standin.Order{Settings: proxySettings(c.in.Set, values), Folder: c.proxy.folder, Log: c.in.Logged, Warn: len(c.in.Way.Streams) > 0}
	}
	if profile.HasNetwork(p) {
		n.Order.Network, n.Network = networkNeeds(c.in)
	}
	declared := profile.Declared(p) // a later launch of a session may have a secret that is absent now, so the CA needs its hosts
	for _, name := range profile.SecretNames(declared) {
		s := declared.Secrets[name]
		if p.Secrets[name].AsFile {
			n.Files = append(n.Files, hold.File{Name: name, Content: values.ForChild(name), Origin: ownFile(c.in.Set, s)})
		}
		if s.Hosts != nil && c.proxy.folder != "" {
			n.Order.Secrets = append(n.Order.Secrets, standin.Secret{
				Name: name, Value: []byte(values.Secret(name)), StandIn: values.ForChild(name), Seed: source.Seed(p, name), Hosts: s.Hosts,
			})
		}
	}
	return n
}

// In returns the same launch in another working directory, for an exec.Cmd whose Dir has been set.
func (c Checked) In(dir string, late bool) (_ Checked, err error) {
	c.in.Dir, c.in.LateDir = dir, late
	if c.dir, err = absolute(cmp.Or(dir, c.in.Profile.Dir)); err == nil && c.in.Way.Here {
		err = checkDir(c.dir, c.in.Request)
	}
	return c, err
}

func absolute(dir string) (string, error) {
	if dir == "" || filepath.IsAbs(dir) {
		return dir, nil
	}
	here, err := os.Getwd()
	if err != nil {
		return "", fault.New("give an absolute folder", "cannot find the working directory: %v", fault.Cause(err))
	}
	return filepath.Join(here, dir), nil
}

func checkDir(dir string, req Request) error {
	if dir == "" || req.LateDir {
		return nil
	}
	if _, err := os.Stat(dir + string(filepath.Separator) + "."); err != nil {
		refusal := diagnose.BadDir(dir, fault.Cause(err))
		refusal.OfRequest = req.Dir != ""
		return refusal
	}
	return nil
}

func chooseScratch(in Input) (hold.Scratch, error) {
	if in.Profile.Home != "scratch" {
		return "", nil
	}
	scratch, err := hold.NameScratch(in.Environ)
	if in.Way.Stored {
		return scratch, nil
	}
	return scratch, err
}

func checkSystemd(p *profile.Profile) (err error) {
	if p.Inhibit != "" {
		err = manager.CheckInhibit(p.Inhibit)
	}
	if err == nil && p.Runner == "systemd" {
		err = manager.CheckScope(p.Limit)
	}
	return err
}
