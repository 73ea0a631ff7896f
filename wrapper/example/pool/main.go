// Command pool unlocks LUKS disks, then mounts and scrubs the btrfs pool on them. It shows the
// library as a system tool uses it: every child goes through one Wrapper.
//
//	pool -manifest FILE -profile NAME -key-file FILE -mount DIR -alert-unit UNIT DEVICE...
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/hermex-dev/hermex/wrapper"
	"github.com/hermex-dev/hermex/wrapper/systemd"
)

var (
	manifestFile = flag.String("manifest", "/etc/hermex/manifest.toml", "the hermex manifest")
	profile      = flag.String("profile", "", "a profile whose PATH has cryptsetup, mount, btrfs and systemctl")
	keyFile      = flag.String("key-file", "", "the disks' passphrase, byte for byte")
	mountPoint   = flag.String("mount", "", "where to mount the pool")
	alertUnit    = flag.String("alert-unit", "", "a unit to stop once the pool is healthy")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("pool: ")
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(devices []string) error {
	if *keyFile == "" || *mountPoint == "" || len(devices) == 0 {
		return errors.New("give -key-file, -mount and at least one device")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	w, err := wrapper.Load(*manifestFile, *profile)
	if err != nil {
		return err
	}
	key, err := wrapper.ReadSecret(*keyFile)
	if err != nil {
		return err
	}
	defer key.Wipe()
	lock, err := systemd.Inhibit(ctx, "sleep", "unlocking and scrubbing the pool")
	if err != nil {
		return err
	}
	defer lock.Close()

	p := &pool{w: w}
	if err := p.open(ctx, devices, key); err != nil {
		p.rollBack()
		return err
	}
	if *alertUnit != "" {
		if err := p.tool(ctx, "systemctl", "stop", *alertUnit); err != nil {
			log.Printf("warning: %v", err)
		}
	}
	return nil
}

type pool struct {
	w    *wrapper.Wrapper
	undo [][]string
}

func (p *pool) open(ctx context.Context, devices []string, key *wrapper.Secret) error {
	var options []string
	for i, device := range devices {
		name := fmt.Sprint("pool", i)
		_, err := p.w.Output(ctx, wrapper.Request{
			Argv:    []string{"cryptsetup", "open", "--key-file=-", device, name},
			Secret:  key,
			Timeout: 5 * time.Minute,
		})
		if err != nil {
			return fmt.Errorf("cannot unlock %s: %w", device, err)
		}
		p.undo = append(p.undo, []string{"cryptsetup", "close", name})
		options = append(options, "device=/dev/mapper/"+name) // udev may not have scanned it yet
	}
	if err := p.tool(ctx, "mount", "-t", "btrfs", "-o", strings.Join(options, ","), "/dev/mapper/pool0", *mountPoint); err != nil {
		return err
	}
	p.undo = append(p.undo, []string{"umount", *mountPoint})
	return p.tool(ctx, "btrfs", "scrub", "start", "-B", *mountPoint)
}

func (p *pool) rollBack() {
	for i := len(p.undo) - 1; i >= 0; i-- {
		if err := p.tool(context.Background(), p.undo[i][0], p.undo[i][1:]...); err != nil {
			log.Printf("warning: %v", err)
		}
	}
}

func (p *pool) tool(ctx context.Context, name string, args ...string) error {
	out, err := p.w.Command(ctx, name, args...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s %s: %w: %s", name, args[0], err, bytes.TrimSpace(out))
	}
	_, err = os.Stdout.Write(out)
	return err
}
