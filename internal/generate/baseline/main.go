// Command baseline writes docs/reference/baseline.md from the keys of a baseline's file.
package main

//go:generate go run .

import (
	"github.com/hwaccel-project/hwaccel/internal/baseline"
	"github.com/hwaccel-project/hwaccel/internal/generate"
)

func main() {
	keys := generate.Table{{"Section", "Key", "Worst result", "Sound nodes may differ by"}}
	for _, key := range baseline.Keys() {
		worst := "differs"
		if key.Hardware {
			worst = "short"
		}
		keys.Add(generate.Code(key.Section), generate.Code(key.Name), generate.Code(worst), key.Tolerance)
	}
	generate.Page("docs/reference/baseline.md", "The keys of a baseline", "internal/baseline/fields.go",
		"[Baselines](../testing.md#baselines) has an example of the file, and explains the results.",
		keys.String())
}
