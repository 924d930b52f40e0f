// Package generate is what the generators share. Each is a command in a directory
// below this one, which go generate runs there. No shipped binary links them.
package generate

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Path returns where a file of the project is, from a generator's directory.
func Path(name string) string { return filepath.Join("..", "..", "..", name) }

// Check ends the generator if there is an error.
func Check(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// Read returns a file of the project.
func Read(name string) string {
	content, err := os.ReadFile(Path(name))
	Check(err)
	return string(content)
}

// Write replaces a file of the project, unless it is up to date.
func Write(name string, content []byte) {
	_, err := os.Stat(Path("go.mod"))
	if err != nil {
		Check(fmt.Errorf("run this through go generate: %w", err))
	}
	if old, err := os.ReadFile(Path(name)); err == nil && bytes.Equal(old, content) {
		return
	}
	Check(os.MkdirAll(filepath.Dir(Path(name)), 0o755))
	Check(os.WriteFile(Path(name), content, 0o644))
}

// Page writes a page of the manual. Its third line says that it is generated, and from what.
// Each block is a paragraph, a heading or a table.
func Page(name, title, source string, blocks ...string) {
	head := fmt.Sprintf("# %s\n\n<!-- Generated from %s by make generate. Do not edit. -->\n\n", title, source)
	Write(name, []byte(head+strings.Join(blocks, "\n\n")+"\n"))
}

// Table is a Markdown table. Its first row is the header.
type Table [][]string

// Add appends a row.
func (t *Table) Add(cells ...string) { *t = append(*t, cells) }

// inCell escapes what would end a cell or a row.
var inCell = strings.NewReplacer("|", `\|`, "\n", " ")

func (t Table) String() string {
	var lines []string
	for i, row := range t {
		cells := make([]string, len(row))
		for j, cell := range row {
			cells[j] = inCell.Replace(cell)
		}
		lines = append(lines, "| "+strings.Join(cells, " | ")+" |")
		if i == 0 {
			lines = append(lines, "|"+strings.Repeat("---|", len(row)))
		}
	}
	return strings.Join(lines, "\n")
}

// Code marks a name as code.
func Code[S ~string](name S) string { return "`" + string(name) + "`" }
