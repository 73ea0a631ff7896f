package clean

import "os/exec"

var _ = exec.Command("git")
