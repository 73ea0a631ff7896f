package main

import (
	"cmp"
	_ "embed" // the starter manifest
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/hermex-dev/hermex/cmd/internal/cli"
)

//go:embed starter.toml
var starterManifest string

func initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [FILE]",
		Short: "Write a short manifest to start from",
		Long: `Write a short, commented manifest to FILE (default manifest.toml), or to standard
output if FILE is -. It never overwrites.`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			file := append(args, "manifest.toml")[0]
			if file == "-" {
				_, err := fmt.Fprint(cmd.OutOrStdout(), starterManifest)
				return err
			}
			f, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
			if errors.Is(err, fs.ErrExist) {
				return cli.Errorf("name another file: hermex init FILE", "%s exists, and is left as it is", file)
			}
			if err == nil {
				_, err = f.WriteString(starterManifest)
				err = cmp.Or(err, f.Close())
			}
			if err != nil {
				return cli.Errorf("name a file in a folder that you can write to", "cannot write the manifest: %v", err)
			}
			fmt.Fprintf(cmd.OutOrStdout(), "wrote %s; try: hermex explain -m %[1]s\n", file)
			return nil
		},
	}
}
