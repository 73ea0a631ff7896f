package directives

import (
	"os"
	"os/exec"

	"github.com/hermex-dev/hermex/wrapper"
)

//hermex:allow tests replace it
var hook = exec.Command

func silenced(w *wrapper.Wrapper, cmd *exec.Cmd) {
	exec.Command("x").Run() //hermex:allow the editor needs the whole session

	//hermex:allow restarts this program
	os.StartProcess("x", nil, nil)

	w.Apply(cmd)
	cmd.Env = nil //hermex:allow a reason
}

func oneSiteEach() {
	exec.Command("x").Run() //hermex:allow a reason
	exec.Command("y").Run() // want `bypasses`

	//hermex:allow a reason
	_, _ = exec.Command("x"), new(exec.Cmd) // want `new\(exec.Cmd\) bypasses`

	//hermex:allow for the first
	_, _ = exec.Command("x"), new(exec.Cmd) //hermex:allow for the second
}

func faulty() {
	/* want `^//hermex:allow has no reason` */ //hermex:allow
	exec.Command("x").Run()                    // want `bypasses`

	//hermex:allow too far away // want `^//hermex:allow silences nothing; remove it`

	exec.Command("x").Run() // want `bypasses`

	//hermex:allow one too many // want `silences nothing`
	exec.Command("x").Run() //hermex:allow a reason

	// hermex:allow is prose with the space
	exec.Command("x").Run() // want `bypasses`

	//hermex:allowed is another word
	exec.Command("x").Run() // want `bypasses`
}
