// Command rdmacounters writes docs/reference/rdma-counters.md.
package main

//go:generate go run .

import (
	"github.com/hwaccel-project/hwaccel/internal/generate"
	"github.com/hwaccel-project/hwaccel/internal/source/rdma"
)

func main() {
	header := []string{"Counter", "Directory", "Only on"}
	errors, congestion := generate.Table{header}, generate.Table{header}
	for _, r := range rdma.References() {
		table := &errors
		if r.Congestion {
			table = &congestion
		}
		table.Add(generate.Code(r.Name), generate.Code(r.Dir), string(r.Only))
	}
	generate.Page("docs/reference/rdma-counters.md", "RDMA counters", "internal/source/rdma",
		"Each is reported where a port has a file of that name, under `/sys/class/infiniband/ADAPTER/ports/PORT`.",
		"## Errors", "These are the values of `error_type` in `hw_errors_total{hwaccel_error_source=\"link\"}`.", errors.String(),
		"## Congestion", "These are the values of `hwaccel_link_counter` in `hwaccel_link_congestion_total`.", congestion.String())
}
