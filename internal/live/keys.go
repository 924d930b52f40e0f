package live

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/hwaccel-project/hwaccel/internal/text"
)

var keyHelp = []string{
	"↑ ↓  k j      move; also PgUp, PgDn, Home and End",
	"Tab           go to the next list",
	"Enter         open the selected row",
	"Esc           go back, or clear the filter",
	"/             filter: keep the rows that hold every word",
	"s  r          sort by the next column; reverse the order",
	"p  Space      pause the screen, while readings go on",
	"?             show or hide this help",
	"q  Ctrl+C     quit",
}

func (m *model[T]) helpPage() Page {
	var shortcuts []string
	for _, s := range m.view.Shortcuts {
		shortcuts = append(shortcuts, fmt.Sprintf("%-14s%s", s.Key, s.Help))
	}
	lines := slices.Concat(keyHelp, shortcuts, []string{""}, m.view.Legend)
	wrapped := ansi.Wrap(strings.Join(lines, "\n"), max(m.state.Width, 1), "")
	return Page{Header: []string{sgr(bold, "Help")}, Panes: []Pane{Text(strings.Split(wrapped, "\n"))}}
}

func (m *model[T]) press(key tea.KeyPressMsg) tea.Cmd {
	name := key.String()
	switch {
	case name == "ctrl+c", name == "q" && !m.typing:
		return tea.Quit
	case name == "ctrl+z":
		return tea.Suspend
	case name == "ctrl+l":
		return tea.ClearScreen
	case m.typing && key.Text != "":
		m.typeText(key.Text)
	case m.move(name):
	case m.typing:
		m.editFilter(name)
		m.redraw()
	default:
		m.choose(name)
		m.redraw()
	}
	return nil
}

// move reports whether the key is one that moves.
func (m *model[T]) move(key string) bool {
	p, height := m.position(), m.bodyHeight()
	switch key {
	case "up", "k":
		p.move(m.page, height, -1)
	case "down", "j":
		p.move(m.page, height, 1)
	case "pgup":
		p.move(m.page, height, -p.pageSize(m.page, height))
	case "pgdown":
		p.move(m.page, height, p.pageSize(m.page, height))
	case "home", "g":
		p.move(m.page, height, -math.MaxInt32)
	case "end", "G":
		p.move(m.page, height, math.MaxInt32)
	case "tab":
		p.nextPane(m.page)
	default:
		return false
	}
	return true
}

func (m *model[T]) choose(key string) {
	inList := !m.help && m.state.Opened == ""
	switch key {
	case "?", "h", "f1":
		m.help = !m.help
	case "p", "space":
		m.paused, m.shown = !m.paused, m.latest
	case "esc", "left", "backspace":
		m.back()
	case "enter", "right":
		if inList {
			m.state.Opened, m.positions[1] = m.position().selected(m.page), position{}
		}
	case "/":
		m.typing = inList
	case "r":
		m.reversed = m.reversed != inList
	case "s":
		if sorts := m.view.Sorts; inList && len(sorts) > 0 {
			m.state.Sort = sorts[(slices.Index(sorts, m.state.Sort)+1)%len(sorts)]
		}
	default:
		if i := slices.IndexFunc(m.view.Shortcuts, func(s Shortcut) bool { return s.Key == key }); i >= 0 {
			m.help, m.state.Opened, m.positions[1] = false, m.view.Shortcuts[i].Opens, position{}
		}
	}
}

func (m *model[T]) back() {
	switch {
	case m.help:
		m.help = false
	case m.state.Opened != "":
		m.state.Opened = ""
	default:
		m.filter = ""
	}
}

func (m *model[T]) typeText(typed string) {
	if m.typing {
		// The full stop keeps Clean from trimming a space that was just typed.
		m.filter = strings.TrimSuffix(text.Clean(m.filter+typed+"."), ".")
		m.redraw()
	}
}

func (m *model[T]) editFilter(key string) {
	switch key {
	case "enter":
		m.typing = false
	case "esc":
		m.typing, m.filter = false, ""
	case "ctrl+u":
		m.filter = ""
	case "backspace", "ctrl+h":
		runes := []rune(m.filter)
		m.filter = string(runes[:max(len(runes)-1, 0)])
	}
}

// footer has what is unusual first, and then as many keys as fit.
func (m *model[T]) footer() string {
	parts := m.notices()
	hints := []string{"q quit", "? help", "Enter open", "Tab switch", "/ filter", "s sort", "p pause"}
	for _, s := range m.view.Shortcuts {
		hints = append(hints, s.Key+" "+s.Hint)
	}
	switch {
	case m.typing:
		hints = []string{"Enter keep", "Esc clear"}
	case m.help || m.state.Opened != "":
		hints = []string{"q quit", "Esc back", "↑↓ scroll", "p pause"}
	}
	for _, hint := range hints {
		key, does, _ := strings.Cut(hint, " ")
		parts = append(parts, sgr(bold, key)+" "+sgr(faint, does))
		if ansi.StringWidth(strings.Join(parts, "  ")) > m.state.Width {
			parts = parts[:len(parts)-1]
		}
	}
	return strings.Join(parts, "  ")
}

func (m *model[T]) notices() []string {
	var parts []string
	if m.typing {
		parts = append(parts, "/"+m.filter+sgr(reverse, " "))
	} else if m.filter != "" {
		parts = append(parts, sgr(reverse, " filter: "+m.filter+" "))
	}
	if m.paused {
		parts = append(parts, sgr(reverse, " paused "))
	}
	switch {
	case m.waited > 0:
		parts = append(parts, sgr(yellow, fmt.Sprintf("no answer for %s", m.waited.Round(time.Second))))
	case m.latest == nil:
		parts = append(parts, "reading…")
	}
	if m.failure != nil {
		parts = append(parts, sgr(red, "not current: "+text.Clean(m.failure.Error())))
	}
	if len(m.view.Sorts) > 0 && m.state.Sort != m.view.Sorts[0] {
		parts = append(parts, "by "+m.state.Sort)
	}
	if m.reversed {
		parts = append(parts, "reversed")
	}
	return parts
}

const (
	bold    = "1"
	faint   = "2"
	reverse = "7"
	red     = "1;31"
	yellow  = "33"
)

func sgr(style, s string) string { return "\x1b[" + style + "m" + s + "\x1b[m" }
