package skipped

import "os/exec"

var _ = exec.Command("x")

//hermex:allow not looked at either
var _ = 1
