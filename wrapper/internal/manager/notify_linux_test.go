package manager

import (
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// The relay against a real systemd is a scenario under nixos-tests. This covers its filter.
func TestRelayFilters(t *testing.T) {
	target := filepath.Join(t.TempDir(), "notify")
	manager, err := net.ListenPacket("unixgram", target)
	if err != nil {
		t.Fatal(err)
	}
	defer manager.Close()
	send := func(inTree bool, messages ...string) {
		address, relay, err := Relay(target, []string{""}, func(pid int) bool { return inTree && pid == os.Getpid() })
		if err != nil {
			t.Fatal(err)
		}
		defer relay.Close()
		conn, err := net.Dial("unixgram", address)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		for _, message := range messages {
			if _, err := conn.Write([]byte(message)); err != nil {
				t.Fatal(err)
			}
		}
	}
	send(false, "STATUS=from a stranger")
	send(true, "", "MAINPID=1", "MAINPID=1\nREADY=1", "STOPPING=1")

	buffer := make([]byte, 100)
	for _, want := range []string{"READY=1", "STOPPING=1"} {
		_ = manager.SetReadDeadline(time.Now().Add(30 * time.Second))
		if n, _, err := manager.ReadFrom(buffer); string(buffer[:n]) != want {
			t.Errorf("got %q, %v; want %q", buffer[:n], err, want)
		}
	}
}
