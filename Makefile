# `make help` lists the targets. Tools are built from the pinned modules under internal/tools.
VERSION := $(shell sed -n 's/^const Number = "\(.*\)"/\1/p' internal/version/version.go)
# The files that repeat the version, since what reads them takes no variable.
VERSIONED := builder-config.yaml deploy/helm/hwaccel/Chart.yaml README.md docs/deployment.md
COPY_VERSION := sed -E 's/(^ *version: |^appVersion: |hwaccel[-_:])[0-9]+\.[0-9]+\.[0-9]+/\1$(VERSION)/g'
TOOLS := _build/tools
COLLECTOR := _build/otelcol-hwaccel
COMMAND := _build/hwaccel
SOURCES := go.mod go.sum $(shell find cmd internal receiver \( -name '*.go' -o -name '*.ptx' -o -name '*.h' \) -not -name '*_test.go')
INTEGRATION = go test -tags integration -count=1 -timeout 60m $(TESTFLAGS)
WHOLE_PROCESS := go test -tags integration -v -timeout 0 -benchtime 1x ./internal/e2e/bench -bench
export PATH := $(CURDIR)/$(TOOLS):$(PATH)
# The collector is built with -trimpath. With it everywhere, each package is compiled once.
export GOFLAGS := $(shell go env GOFLAGS) -trimpath

.DELETE_ON_ERROR:
.PHONY: build run demo picture test test-integration test-cuda test-vm test-kubelet bench bench-long fuzz lint generate check-generated check-platforms clean help

build: $(COLLECTOR) $(COMMAND) ## Build the collector and the hwaccel command into _build

run: build ## Run the collector on this machine
	-@$(COMMAND) show
	$(COLLECTOR) --config config.yaml

demo: build ## Run the collector on a simulated 8-GPU node, with jobs and a fault
	go run ./internal/testkit/demo/create _build/demo
	@echo 'This node is SIMULATED: its driver and its files are stand-ins.'
	@$(COMMAND) top --once --config _build/demo/config.yaml
	@echo 'To watch it, run this in another terminal: $(COMMAND) top --config _build/demo/config.yaml'
	go run ./internal/testkit/demo/create _build/demo $(COLLECTOR) --config config.yaml --config _build/demo/config.yaml

picture: $(COMMAND) ## Draw the README's picture of hwaccel top on that node
	go run ./internal/testkit/demo/picture $(COMMAND) docs/top.svg

test: ## Run every test that needs only Go and gcc
	go test $(TESTFLAGS) ./...

test-integration: build $(TOOLS)/prometheus ## Test the built binaries, with real servers on loopback
	$(INTEGRATION) ./internal/e2e
	$(INTEGRATION) ./internal/compat/api -run AnotherModule
ifeq ($(shell command -v micromamba),)
	@echo 'NOT RUN: the tests of the PTX, the packages and the chart (make test-cuda test-deploy), which need micromamba.'
else
	$(MAKE) test-cuda test-deploy
endif

test-cuda: ## Check our PTX and our binding of libcuda with NVIDIA's assembler and header
	.ci/install cuda
	$(INTEGRATION) ./internal/diag/cuda -run Toolkit

test-vm: _build/vm/root.img ## Test the .deb on Debian's kernel, under QEMU
	.ci/install vm
	$(MAKE) package PLATFORMS=linux/amd64
	$(INTEGRATION) ./internal/e2e/vm

test-kubelet: _build/vm/root.img _build/kubelet/pause.tar ## Run the chart's pod under a real kubelet, in that guest
	.ci/install vm kubernetes
	$(MAKE) image PLATFORMS=linux/amd64
	HWACCEL_TEST_KUBELET=true $(INTEGRATION) ./internal/e2e/vm -run TestChartUnderAKubelet

bench: build ## Benchmark each source and the whole process; peers: NODE_EXPORTER=, NVIDIA_GPU_EXPORTER=, NVITOP=
	go test -p 1 -run '^$$' -bench . -benchmem ./...
	$(WHOLE_PROCESS) 'Node|RequestsAtOnce|SlowDriver|Top'

bench-long: build $(TOOLS)/prometheus ## Benchmark 100,000 scrapes with faults, and a fleet of 200 nodes
	$(WHOLE_PROCESS) 'Soak|Fleet'

FUZZTIME ?= 30s
fuzz: ## Fuzz every parser, each for FUZZTIME
	@set -e; grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z0-9]*' cmd internal receiver | while IFS=': ' read -r file _ target; do \
		echo "$$target in $${file%/*}"; \
		go test "./$${file%/*}" -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x; \
	done

# Under -trimpath, checkouts share cgo's cached output. It names the files of the first, which vet's cgocall
# opens, and which may be gone. A flag that differs for each checkout, and changes no code, keeps them apart.
CGO_PACKAGES := ./internal/diag/cuda/driver ./internal/source/nvidia/nvml/worker
LINT_GOFLAGS := $(GOFLAGS) $(foreach package,$(CGO_PACKAGES),-gcflags=$(package)=-D=$(firstword $(shell pwd | cksum)))
lint: $(TOOLS)/golangci-lint ## Run go vet and golangci-lint
	GOFLAGS='$(LINT_GOFLAGS)' go vet -tags integration,reference ./...
	GOFLAGS='$(LINT_GOFLAGS)' $(TOOLS)/golangci-lint run ./...

generate: $(TOOLS)/mdatagen ## Write the code, pages, alert texts and JSON Schema that follow from other files
	go generate ./...
	set -e; for file in $(VERSIONED); do $(COPY_VERSION) $$file >_build/versioned; cp _build/versioned $$file; done

CHECKSUMS := find . \( -path ./_build -o -path ./.git \) -prune -o -type f -exec cksum {} + | sort -k 3
check-generated: $(TOOLS)/mdatagen ## Fail if go.mod is stale, or if make generate changes any file
	go mod tidy -diff
	@$(CHECKSUMS) >_build/checksums
	$(MAKE) generate
	@$(CHECKSUMS) | diff _build/checksums - || { echo 'These files were stale. Commit them as they are now.'; exit 1; }

check-platforms: ## Compile without cgo, for every supported platform
	set -e; for platform in linux/amd64 linux/arm64 darwin/arm64 windows/amd64; do \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} go build ./...; \
	done

clean: ## Remove all that was built
	rm -rf _build

include deploy/deploy.mk

help:
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sed 's/:.*## /\t/' | expand -t 18

$(COLLECTOR): builder-config.yaml $(SOURCES) $(TOOLS)/ocb
	$(TOOLS)/ocb --config builder-config.yaml
	@touch $@

$(COMMAND): $(SOURCES)
	go build -ldflags '-s -w' -o $@ ./cmd/hwaccel
	@touch $@

_build/vm/root.img: $(shell find testdata/vm -type f)
	.ci/install vm
	testdata/vm/build.sh $(@D)

_build/kubelet/pause.tar: $(wildcard testdata/kubelet/* internal/testkit/deviceplugin/*)
	testdata/kubelet/build.sh $(@D)

$(TOOLS)/ocb: internal/tools/go.mod
	go build -C internal/tools -o $(CURDIR)/$@ go.opentelemetry.io/collector/cmd/builder

$(TOOLS)/mdatagen: internal/tools/go.mod
	go build -C internal/tools -o $(CURDIR)/$@ go.opentelemetry.io/collector/cmd/mdatagen

$(TOOLS)/golangci-lint: internal/tools/lint/go.mod
	go build -C internal/tools/lint -o $(CURDIR)/$@ github.com/golangci/golangci-lint/v2/cmd/golangci-lint

$(TOOLS)/prometheus: internal/tools/prometheus/go.mod
	go build -C internal/tools/prometheus -o $(CURDIR)/$(TOOLS)/ github.com/prometheus/prometheus/cmd/prometheus github.com/prometheus/prometheus/cmd/promtool
