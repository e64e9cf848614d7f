package many

import (
	"context"
	"path"
	"strings"

	"github.com/hshift/hshift/internal/endpoint"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

// directories lists those that match a pattern and hold a job.
func directories(ctx context.Context, pattern storage.Path) (all []pair, err error) {
	found, err := matching(ctx, pattern)
	if err != nil {
		return nil, err
	}
	for _, dir := range found {
		// One that cannot be read fails in its own turn.
		if has, err := dir.Join(source.JobDir).Exists(ctx); has || err != nil {
			all = append(all, pair{target: endpoint.Parse(dir.String())})
		}
	}
	return all, nil
}

// Only a star is special, as in a table's name.
var onlyStars = strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`)

// matching lists the directories that match. A star passes over hidden ones, among which is a job's own.
func matching(ctx context.Context, pattern storage.Path) (found []storage.Path, err error) {
	if !strings.Contains(pattern.Name, "*") {
		return []storage.Path{pattern}, nil
	}
	parents, err := matching(ctx, pattern.Parent())
	if err != nil {
		return nil, err
	}
	name := onlyStars.Replace(pattern.Base())
	for _, parent := range parents {
		entries, err := parent.List(ctx)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if matches, _ := path.Match(name, e.Name); matches && e.IsDir && (e.Name[0] != '.' || name[0] == '.') {
				found = append(found, parent.Join(e.Name))
			}
		}
	}
	return found, nil
}
