// Prints its pid, then each HUP, INT and TERM, until USR2. It is in C because a Go program can
// both report a signal and die of it, if the signal meets its call of signal.Notify.
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
	const struct timespec at_once = {0, 0};
	sigset_t set;
	sigemptyset(&set);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
	dprintf(1, "pid %d\n", getpid());
	int got;
	while ((got = sigwaitinfo(&set, NULL)) != SIGUSR2)
		if (got > 0)
			dprintf(1, "got %d\n", got);
	// The kernel hands out the lowest number first, so a TERM may still wait.
	while ((got = sigtimedwait(&set, NULL, &at_once)) > 0)
		dprintf(1, "got %d\n", got);
	dprintf(1, "got %d\n", SIGUSR2);
	return 0;
}
