package testfiles

import "os/exec"

var _ = exec.Command("x") // want `bypasses`
