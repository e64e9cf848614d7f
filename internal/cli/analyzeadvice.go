package cli

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hshift/hshift/internal/analyze"
	"github.com/hshift/hshift/internal/source"
	"github.com/hshift/hshift/internal/storage"
)

// migrateCommand returns the command that follows a report's advice, if it has any.
func (o *analyzeOptions) migrateCommand(location string, table *source.Table, r *analyze.Report) string {
	advice := r.Advice()
	if advice == nil {
		return ""
	}
	if strings.HasPrefix(location, "-") {
		location = "./" + location
	}
	words := []string{"hshift", "migrate", location, freeDirectory(table)}
	if o.source.snapshot != "" {
		words = append(words, "--snapshot", o.source.snapshot)
	}
	if o.source.confDir != "" {
		words = append(words, "--source-conf", o.source.confDir)
	}
	if o.options.Filter != "" {
		words = append(words, "--filter", o.options.Filter)
	}
	if r.Verdict == analyze.Rekey {
		words = append(words, "--key", advice.Key)
	}
	return shellCommand(append(words, "--regions", strconv.Itoa(r.NewRegions)))
}

// freeDirectory names a target that does not exist yet: in the working directory,
// or above it as far as it takes to get out of the source.
func freeDirectory(table *source.Table) string {
	parent := "./"
	for dir, err := storage.Local("."); err == nil && dir != dir.Parent(); dir = dir.Parent() {
		if !slices.ContainsFunc(table.Dirs, func(read storage.Path) bool { return read.Contains(dir) }) {
			break
		}
		parent = strings.TrimPrefix(parent, "./") + "../"
	}
	name := parent + table.Schema.Name.Qualifier + "-new"
	for n, free := 2, name; ; n++ {
		if _, err := os.Lstat(free); err != nil {
			return free
		}
		free = fmt.Sprint(name, n)
	}
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:,@+-]+$`)

// shellCommand joins words so that a POSIX shell gives them back unchanged.
func shellCommand(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
