package launch

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/mend"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// A review is what became of the paths.
type review struct {
	warnings       fault.Warnings
	changed, moved []string // the watched ones, and the protected ones
}

// keepView has a job's protections last as long as its tree. What it returns is called at the
// end, and gives all that there has been to say of them since the start.
func keepView(p *Process, job *supervise.Job) (end func(*supervise.Exit) *review) {
	view, log := p.Plan.View(), p.Log.of(p.Plan)
	var said fault.Warnings
	say := func(warning *fault.Error) {
		scrubbed := log.scrub(warning)
		said = append(said, scrubbed)
		log.Warn(scrubbed)
	}
	var stop func() *paths.Watch
	var held []temporary
	if view != nil {
		job.Mounts = func(keeper supervise.Mounter) {
			if folders := view.InMemory(); folders != nil {
				held = holdTemporary(keeper.Root(), folders)
			}
			stop = mend.Start(view, keeper, say)
		}
	}
	return func(exit *supervise.Exit) *review {
		var watch *paths.Watch
		if stop != nil {
			watch = stop()
		}
		lost := closeTemporary(held, job.Args)
		if exit == nil {
			return nil
		}
		var first, last fault.Warnings
		if stop != nil {
			first, last = view.Warnings(), view.Review(p.Began, watch, exit.Code)
			last = append(last, view.Obstacles(job.Env, exit.Code > 0 && last == nil)...)
		}
		last = append(last, lost...)
		changed, ofChanges := p.Plan.Changes()
		if ofChanges != nil {
			last = append(last, ofChanges)
		}
		moved := p.Plan.Moved()
		if moved != nil {
			last.Add("unless you did that, a sandbox of the child's did; look at each before the next launch, which hides nothing under a new name, and before git runs outside hermex",
				"protected paths are no longer the files that they were: %s", strings.Join(moved, ", "))
		}
		for _, warning := range last {
			say(warning)
		}
		return &review{append(first.Clone(), said...), log.scrubAll(changed), log.scrubAll(moved)}
	}
}
