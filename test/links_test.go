package test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hshift/hshift/test/harness"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^ *```.*?^ *```|^    [^\n]*")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)[^)]*\)|\b(?:src|href)="([^"]+)"`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.*)`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// TestLinksInDocs follows each relative link to its file and heading.
func TestLinksInDocs(t *testing.T) {
	checkout, links := os.DirFS(harness.Root()), 0
	check(t, fs.WalkDir(checkout, ".", func(page string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && page != "." && (page[0] == '.' || page == "dist"):
			return fs.SkipDir
		case path.Ext(page) != ".md":
			return nil
		}
		for _, m := range linkTarget.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(t, checkout, page), ""), -1) {
			link := m[1] + m[2]
			if strings.Contains(link, ":") {
				continue
			}
			links++
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := fs.Stat(checkout, target); err != nil {
				t.Errorf("%s links to %s, which is not there", page, link)
			} else if anchor != "" && !slices.Contains(anchors(prose(t, checkout, target)), anchor) {
				t.Errorf("%s links to %s, and %s has no such heading", page, link, target)
			}
		}
		return nil
	}))
	if links == 0 {
		t.Error("no link was found")
	}
}

// prose returns a page without its blocks of code.
func prose(t *testing.T, checkout fs.FS, page string) string {
	text, err := fs.ReadFile(checkout, page)
	check(t, err)
	return codeBlock.ReplaceAllString(string(text), "")
}

// anchors names the headings as GitHub does.
func anchors(prose string) (names []string) {
	seen := map[string]int{}
	for _, m := range heading.FindAllStringSubmatch(prose, -1) {
		name := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")
		if seen[name]++; seen[name] > 1 {
			name += "-" + strconv.Itoa(seen[name]-1)
		}
		names = append(names, name)
	}
	return names
}
