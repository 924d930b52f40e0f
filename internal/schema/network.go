package schema

import "github.com/hwaccel-project/hwaccel/internal/model"

type networkInterface struct {
	Name            string             `json:"name,omitempty"`
	Address         string             `json:"pci_address"`
	Priorities      []priority         `json:"priorities,omitempty"`
	ErrorsBeforeFEC model.Opt[float64] `json:"bit_error_ratio_before_fec,omitzero"`
	ErrorsAfterFEC  model.Opt[float64] `json:"bit_error_ratio_after_fec,omitzero"`
	Errors          []counter          `json:"errors,omitempty"`
	Allowances      []counter          `json:"allowances,omitempty"`
}

type priority struct {
	Name          string             `json:"name"`
	ReceivedPause model.Opt[float64] `json:"received_pause_seconds,omitzero"`
	SentPause     model.Opt[float64] `json:"sent_pause_seconds,omitzero"`
	Discards      model.Opt[int64]   `json:"discards,omitzero"`
}
