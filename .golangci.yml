version: "2"
linters:
  enable:
    - errorlint
    - gocritic
    - misspell
    - nilnesserr
    - revive
    - unconvert
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        - syscall.Close
        - golang.org/x/sys/unix.Close
    errorlint:
      comparison: false # system calls return a bare Errno
  exclusions:
    presets:
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
