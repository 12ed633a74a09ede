version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nolintlint, revive, unconvert, usestdlibvars, wastedassign]
  exclusions:
    rules:
      # A deferred Close is only ever of something that was read.
      - linters: [errcheck]
        source: "^\\s*defer .*\\.Close\\(\\)$"
formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/alluvia-dev/alluvia]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
