version: "2"

run:
  build-tags: [integration, reference]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - dupl
    - errorlint
    - gocognit
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - testifylint
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - usetesting
  settings:
    gocognit:
      min-complexity: 20
    misspell:
      ignore-rules: [exportfs, nvme]
    nolintlint:
      require-explanation: true
      require-specific: true
    testifylint:
      # Readings are compared with the exact figures that went in.
      disable: [float-compare]
    errcheck:
      exclude-functions: [golang.org/x/sys/unix.Close]
    depguard:
      rules:
        collector-stays-in-the-receiver:
          files: ["**/internal/**", "**/cmd/**", "!**/receiver/**", "!**/internal/distribution/**", "!**/internal/e2e/**", "!**/internal/compat/**", "!**/internal/testkit/points/**", "!**/internal/configfile/**", "!**/internal/generate/dcgm/**"]
          deny:
            - pkg: go.opentelemetry.io/collector
              desc: only receiver/ knows pdata and the collector
        configfile-takes-only-confmap:
          files: ["**/internal/configfile/**"]
          list-mode: lax
          allow: [go.opentelemetry.io/collector/confmap]
          deny:
            - pkg: go.opentelemetry.io/collector
              desc: the command must stay quick to start
        nvml-has-one-door:
          files: ["$all", "!**/internal/source/nvidia/nvml/**"]
          deny:
            - pkg: github.com/NVIDIA/go-nvml
              desc: only source/nvidia/nvml imports go-nvml
        model-stands-alone:
          files: ["**/internal/model/**", "!$test"]
          deny:
            - pkg: github.com/hwaccel-project/hwaccel
              desc: model imports nothing of ours
        pure-functions-read-nothing:
          files: ["**/internal/health/**", "**/internal/identity/**", "**/internal/xid/**", "**/internal/requirement/**", "**/internal/topology/**", "!$test"]
          deny:
            - pkg: github.com/hwaccel-project/hwaccel/internal/hostfs
              desc: these are pure functions over the model
            - pkg: os
              desc: these are pure functions over the model
        sources-keep-apart:
          files: ["**/internal/source/**", "!**/internal/source/nvidia/**", "!**/internal/source/all/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/hwaccel-project/hwaccel/internal/source/pci
            - github.com/hwaccel-project/hwaccel/internal/source/hwmon
            - github.com/hwaccel-project/hwaccel/internal/source/process
            - github.com/hwaccel-project/hwaccel/internal/source/cgroup
          deny:
            - pkg: github.com/hwaccel-project/hwaccel/internal/source/
              desc: no source imports another vendor's
            - pkg: os/exec
              desc: programs run through internal/command
        nvidia-keeps-apart:
          files: ["**/internal/source/nvidia/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/hwaccel-project/hwaccel/internal/source/pci
            - github.com/hwaccel-project/hwaccel/internal/source/process
            - github.com/hwaccel-project/hwaccel/internal/source/nvidia
          deny:
            - pkg: github.com/hwaccel-project/hwaccel/internal/source/
              desc: no source imports another vendor's
        the-gpu-kit-is-no-part-of-the-product:
          files: ["$all", "!**/internal/gpukit/**"]
          deny:
            - pkg: github.com/hwaccel-project/hwaccel/internal/gpukit
              desc: the kit checks the product from outside
        generators-are-no-part-of-the-product:
          files: ["$all", "!**/internal/generate/**"]
          deny:
            - pkg: github.com/hwaccel-project/hwaccel/internal/generate
              desc: only go generate runs them
        the-collector-runs-no-test:
          files: ["$all", "!**/internal/diag/**", "!**/internal/cli/**", "!**/cmd/**", "!**/internal/gpukit/**", "!**/internal/testkit/**", "!$test"]
          deny:
            - pkg: github.com/hwaccel-project/hwaccel/internal/diag
              desc: only the command puts load on a device
        only-the-command-has-screens:
          files: ["$all", "!**/internal/cli/**", "!**/internal/live/**"]
          deny:
            - pkg: charm.land/bubbletea
              desc: the collector must not link it
            - pkg: github.com/hwaccel-project/hwaccel/internal/live
              desc: the collector must not link Bubble Tea
            - pkg: github.com/hwaccel-project/hwaccel/internal/ps
              desc: command lines must reach no metric, file or capture
        no-plugin:
          deny:
            - pkg: plugin$
              desc: it forces eager binding, and the binary would not start without NVML
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # These are in the pointer checks that cgo writes around a call.
      - {path: internal/diag/cuda/driver/library\.go, linters: [gocritic], text: dupSubExpr|underef}

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/hwaccel-project/hwaccel]
