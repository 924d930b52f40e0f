package cli

import (
	"github.com/hwaccel-project/hwaccel/internal/live"
)

// livePage returns a page with colors. The live view removes them if the terminal has none.
func livePage(state live.State) *page {
	return newPage(terminal{interactive: true, color: true, wraps: true, width: state.Width, height: state.Height})
}

// pane lays out a table for a live view, with a key for each row. It gives up
// the optional columns, in order, until it fits.
func (t table) pane(width int, keys []string, optional ...string) live.Pane {
	if len(t.rows) == 0 {
		return live.Pane{}
	}
	lines := t.fit(width, optional...).lines()
	pane := live.Pane{Title: lines[0].render(true)}
	for i, line := range lines[1:] {
		// The filter also finds what a narrow terminal does not show.
		pane.Rows = append(pane.Rows, live.Row{Key: keys[i], Text: line.render(true), Keywords: join(" ", t.rows[i]...).render(false)})
	}
	return pane
}
