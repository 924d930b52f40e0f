//go:build integration

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func manual(t *testing.T) map[string]string {
	t.Helper()
	files, err := filepath.Glob(Project("docs/*.md"))
	require.NoError(t, err)
	reference, err := filepath.Glob(Project("docs/reference/*.md"))
	require.NoError(t, err)
	files = append(files, reference...)
	pages := map[string]string{}
	for _, file := range append(files, Project("README.md"), Project("CHANGELOG.md"), Project("receiver/hwaccelreceiver/README.md")) {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		pages[file] = string(text)
	}
	return pages
}

// An example is a whole config, the receiver under its name, or something that
// is no collector's config, such as Helm's values.
func TestConfigExamplesAreValid(t *testing.T) {
	checked := 0
	for file, text := range manual(t) {
		for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(text, -1) {
			example := block[1]
			if regexp.MustCompile(`(?m)^hwaccel:`).MatchString(example) {
				example = "receivers:\n  " + strings.ReplaceAll(example, "\n", "\n  ")
			}
			if !regexp.MustCompile(`(?m)^(receivers|exporters):\n +[#\w]`).MatchString(example) {
				continue
			}
			cmd := CollectorCommand(t, "receivers: {hwaccel: {}}", ShipMetrics("http://"+FreeAddress(t)), strings.ReplaceAll(example, "/hostfs", t.TempDir()))
			cmd.Args = slices.Insert(cmd.Args, 1, "validate")
			out, err := cmd.CombinedOutput()
			assert.NoError(t, err, "%s:\n%s\n%s", file, example, out) //nolint:testifylint // each bad example should be reported
			checked++
		}
	}
	assert.GreaterOrEqual(t, checked, 4)
}

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	pageHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor = regexp.MustCompile(`[^\w\- ]`)
)

// assertLeadsSomewhere checks that a file exists, and has a heading with the anchor if there is one.
func assertLeadsSomewhere(t *testing.T, from, target, anchor string) {
	t.Helper()
	if _, err := os.Stat(target); !assert.NoError(t, err, "a link in %s", from) || anchor == "" {
		return
	}
	page, err := os.ReadFile(target)
	require.NoError(t, err)
	var anchors []string
	// A comment in an example looks like a heading.
	for _, heading := range pageHeading.FindAllStringSubmatch(codeBlock.ReplaceAllString(string(page), ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	assert.Contains(t, anchors, anchor, "a link in %s to %s", from, target)
}

func TestLinksLeadSomewhere(t *testing.T) {
	for file, text := range manual(t) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(text, -1) {
			target := file
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(file), link[1])
			}
			assertLeadsSomewhere(t, file, target, link[2])
		}
	}
}

// Comments, messages, configs, charts and alerts name pages by their paths.
func TestPagesThatOtherFilesNameExist(t *testing.T) {
	mention, found := regexp.MustCompile(`(?:^|[^/\w])(docs/[a-z/-]+\.md)(?:#([\w-]+))?`), 0
	require.NoError(t, fs.WalkDir(os.DirFS(Project(".")), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "_build", "testdata"}, entry.Name()): // testdata has the files of earlier releases
			return fs.SkipDir
		case !entry.Type().IsRegular():
			return nil
		}
		for _, match := range mention.FindAllStringSubmatch(projectText(t, name), -1) {
			assertLeadsSomewhere(t, name, Project(match[1]), match[2])
			found++
		}
		return nil
	}))
	assert.Greater(t, found, 30)
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	pages := manual(t)
	_, contents, _ := strings.Cut(pages[Project("README.md")], "\n## Manual\n")
	for file := range pages {
		if name, inDocs := strings.CutPrefix(file, Project("docs")); inDocs {
			assert.Contains(t, contents, "(docs"+name+")")
		}
	}
}
