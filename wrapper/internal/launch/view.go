package launch

import (
	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/mend"
	"github.com/hermex-dev/hermex/wrapper/internal/paths"
	"github.com/hermex-dev/hermex/wrapper/internal/supervise"
)

// keepView has a job's protections last as long as its tree. What it returns is called at the
// end, and gives all that there has been to say of them since the start.
func keepView(p *Process, job *supervise.Job) (end func(*supervise.Exit) fault.Warnings) {
	view, log := p.Plan.View(), p.Log.of(p.Plan)
	var said fault.Warnings
	say := func(warning *fault.Error) {
		scrubbed := log.scrub(warning)
		said = append(said, scrubbed)
		log.Warn(scrubbed)
	}
	var stop func() *paths.Watch
	if view != nil {
		job.Mounts = func(keeper supervise.Mounter) { stop = mend.Start(view, keeper, say) }
	}
	return func(exit *supervise.Exit) fault.Warnings {
		var watch *paths.Watch
		if stop != nil {
			watch = stop()
		}
		if exit == nil {
			return nil
		}
		var first, last fault.Warnings
		if stop != nil {
			first, last = view.Warnings(), view.Review(p.Began, watch, exit.Code)
			last = append(last, view.Obstacles(job.Env, exit.Code > 0 && last == nil)...)
		}
		if changes := p.Plan.Changes(); changes != nil {
			last = append(last, changes)
		}
		for _, warning := range last {
			say(warning)
		}
		return append(first.Clone(), said...)
	}
}
