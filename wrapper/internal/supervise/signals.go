package supervise

import (
	"os"
	"os/signal"
	"syscall"
)

// Signals holds what is sent to this process while it stands in for a child.
type Signals struct {
	arrived chan os.Signal
	ignored []int // by whoever started this process, as nohup does
}

// Catch starts to hold signals, for good: the process ends as its child does.
func Catch() *Signals {
	s := &Signals{arrived: make(chan os.Signal, 128)}
	for _, sig := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(sig) {
			s.ignored = append(s.ignored, int(sig))
		}
	}
	signal.Notify(s.arrived, forwarded()...)
	return s
}

// passTo forwards where there is no keeper to tell who else got a signal. It takes INT and QUIT
// to come from the terminal, which sends them to the child too.
func (s *Signals) passTo(send func(syscall.Signal)) (stop func()) {
	if s == nil {
		return func() {}
	}
	done := make(chan struct{})
	go func() {
		for {
			select {
			case sig := <-s.arrived:
				if sig != syscall.SIGINT && sig != syscall.SIGQUIT {
					send(sig.(syscall.Signal))
				}
			case <-done:
				return
			}
		}
	}()
	return func() { close(done) }
}
