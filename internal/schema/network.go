package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type networkInterface struct {
	Name            string             `json:"name,omitempty"`                      // The interface's name
	Address         string             `json:"pci_address"`                         // Its PCI function
	Priorities      []priority         `json:"priorities,omitempty"`                // The traffic classes that are in use
	ErrorsBeforeFEC model.Opt[float64] `json:"bit_error_ratio_before_fec,omitzero"` // Errors per bit since the last reading, before forward error correction [ratio]
	ErrorsAfterFEC  model.Opt[float64] `json:"bit_error_ratio_after_fec,omitzero"`  // The same after correction [ratio]
	Errors          []counter          `json:"errors,omitempty"`                    // Its error counters
	Allowances      []counter          `json:"allowances,omitempty"`                // Packets that a cloud queued or dropped, for each of its limits
}

type priority struct {
	Name          string             `json:"name"`                            // `0` to `7`, or `global` for flow control of the whole link
	ReceivedPause model.Opt[float64] `json:"received_pause_seconds,omitzero"` // Total time for which the network paused this port [seconds]
	SentPause     model.Opt[float64] `json:"sent_pause_seconds,omitzero"`     // Total time for which this port paused the network [seconds]
	Discards      model.Opt[int64]   `json:"discards,omitzero"`               // Total packets discarded [count]
}
