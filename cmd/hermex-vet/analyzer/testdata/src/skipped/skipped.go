package skipped

import "os/exec"

var _ = exec.Command("x") // want `bypasses`
