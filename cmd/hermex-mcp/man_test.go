package main

import (
	"testing"

	"github.com/hermex-dev/hermex/cmd/internal/testkit"
)

func TestManPages(t *testing.T) { testkit.CommandPages(t, command()) }
