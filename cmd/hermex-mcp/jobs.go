package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
	"github.com/hermex-dev/hermex/wrapper"
)

// keptJobs is how many jobs are remembered after their end.
const keptJobs = 64

// jobs is the table of the jobs that run, and of those that have ended last.
type jobs struct {
	serving         context.Context
	wrapper         *wrapper.Wrapper
	most, maxOutput int

	mu       sync.Mutex
	list     []*job // oldest first
	starting int
	count    int // of all that were ever started
	alive    sync.WaitGroup
}

// jobWrapper makes a job last as long as anything that it has started, so that "server &" works
// and no daemon outlives this server. A profile that wants leftovers ended is left as it is.
func jobWrapper(w *wrapper.Wrapper, enableJobs bool, leftovers string) (*wrapper.Wrapper, error) {
	if !enableJobs || leftovers == "end" {
		return w, nil
	}
	return w.With(map[string]any{"leftovers": "wait"})
}

// add starts a job if there is room for it. The table is not locked meanwhile.
func (t *jobs) add(req wrapper.Request, stdin string) (*job, error) {
	if err := t.reserve(); err != nil {
		return nil, err
	}
	j, err := launch(t.serving, t.wrapper, req, stdin, t.maxOutput)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.starting--; err != nil {
		t.alive.Done()
		return nil, err
	}
	t.count++
	j.id, t.list = "j"+strconv.Itoa(t.count), append(t.list, j)
	go func() {
		defer t.alive.Done()
		j.attend()
		t.forgetOld()
	}()
	return j, nil
}

func (t *jobs) reserve() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := t.serving.Err(); err != nil {
		return err
	}
	running := t.starting
	for _, j := range t.list {
		if !j.over() {
			running++
		}
	}
	if running >= t.most {
		return cli.Errorf("end one with job_stop; job_list shows them", "nothing started, because %d jobs run already, which is the limit", t.most)
	}
	t.starting++
	t.alive.Add(1)
	return nil
}

// forgetOld drops the oldest of the jobs that have ended, and first those whose end has been reported.
func (t *jobs) forgetOld() {
	t.mu.Lock()
	defer t.mu.Unlock()
	ended := slices.DeleteFunc(slices.Clone(t.list), func(j *job) bool { return !j.over() })
	if len(ended) <= keptJobs {
		return
	}
	oldest := ended[max(0, slices.IndexFunc(ended, func(j *job) bool { return j.reported.Load() }))]
	t.list = slices.DeleteFunc(t.list, func(j *job) bool { return j == oldest })
}

func (t *jobs) all() []*job {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.list)
}

func (t *jobs) find(id string) (*job, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if i := slices.IndexFunc(t.list, func(j *job) bool { return j.id == id }); i >= 0 {
		return t.list[i], nil
	}
	const hint = "job_list shows the ids"
	if n, _ := strconv.Atoi(strings.TrimPrefix(id, "j")); n > 0 && n <= t.count && id == "j"+strconv.Itoa(n) {
		return nil, cli.Errorf(hint, "job %s has ended, and only the last %d such jobs are kept", id, keptJobs)
	}
	return nil, cli.Errorf(hint, "there is no such job; jobs do not outlive a restart of this server")
}

// wait returns when every job's tree is gone. The context that they were started with has ended.
func (t *jobs) wait() {
	t.all() // a reserve that has seen the context alive has then finished
	t.alive.Wait()
}
