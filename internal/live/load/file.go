package load

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sort"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase"
	"github.com/hshift/hshift/internal/hbase/hfile"
	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/internal/table/source"
)

// A File is an HFile to load.
type File struct {
	Family []byte `json:"family"`
	Name   string `json:"name"`
	// Staged is true of a file that the load made, and false of one of its input.
	Staged bool   `json:"staged,omitempty"`
	Size   int64  `json:"size"`
	Cells  int64  `json:"cells"`
	First  []byte `json:"first"` // row
	Last   []byte `json:"last"`
	// Fingerprint tells the file under whatever name a server has given it.
	Fingerprint []byte `json:"fingerprint,omitempty"`
	// Rewrite is true of a file that no server may have as it is.
	Rewrite bool `json:"rewrite,omitempty"`
	// Zstd is the form of ZSTD that the file has, or is to get by being rewritten.
	Zstd string `json:"zstd,omitempty"`
}

func (f File) id() string { return cell.Escape(f.Family) + "/" + f.Name }

// span returns the first and the last of the regions that the file's rows reach into.
func (f File) span(regions []hbase.Region) (first, last int) {
	return RegionOf(regions, f.First), RegionOf(regions, f.Last)
}

// RegionOf returns the index of the one of a table's regions that holds a row.
func RegionOf(regions []hbase.Region, row []byte) int {
	return sort.Search(len(regions), func(i int) bool { return bytes.Compare(regions[i].Start, row) > 0 }) - 1
}

// List describes the files of a bulk-load directory. Where HBase's own tool
// passes over what is no HFile, List refuses it. It leaves out only the
// families that skip names, files without cells, and names that begin with a
// dot or an underscore. Skip may be nil.
func List(ctx context.Context, dir storage.Path, skip func(family string) bool) ([]File, error) {
	if _, err := dir.Stat(ctx); err != nil {
		return nil, err
	}
	families, err := dir.List(ctx)
	if err != nil {
		return nil, err
	}
	var files []File
	for _, family := range families {
		switch {
		case family.Name == source.UnfinishedDir:
			return nil, fmt.Errorf("%s is the target of an unfinished job; run that job's command again first", dir)
		case strings.HasPrefix(family.Name, ".") || strings.HasPrefix(family.Name, "_") && !family.IsDir:
			continue
		case !family.IsDir:
			return nil, fmt.Errorf("%s is no family's directory; a bulk-load directory holds FAMILY/FILE, so move it away", dir.Join(family.Name))
		case family.Name == "_temporary" || family.Name == "_logs" || skip != nil && skip(family.Name):
			continue
		}
		entries, err := dir.Join(family.Name).List(ctx)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			switch {
			case strings.HasPrefix(e.Name, ".") || strings.HasPrefix(e.Name, "_"):
			case e.IsDir:
				return nil, fmt.Errorf("%s is a directory; name one that holds FAMILY/FILE, a table's directory or a snapshot", dir.Join(family.Name, e.Name))
			default:
				files = append(files, File{Family: []byte(family.Name), Name: e.Name})
			}
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelCalls)
	for i := range files {
		group.Go(func() error { return files[i].examine(ctx, dir.Join(string(files[i].Family), files[i].Name)) })
	}
	err = group.Wait()
	return slices.DeleteFunc(files, func(f File) bool { return f.Cells == 0 }), err
}

func (f *File) examine(ctx context.Context, path storage.Path) error {
	return withReader(ctx, path, func(_ storage.File, r *hfile.Reader) error {
		info := r.Info()
		f.Size, f.Cells, f.Fingerprint = info.Size, info.Cells, bytes.Clone(info.Fingerprint[:])
		if info.Cells == 0 {
			return nil
		}
		f.First, f.Last, f.Rewrite = info.First.Row, info.Last.Row, info.HasOwnSequenceIDs()
		if info.Codec == hfile.CodecZstd {
			f.Zstd = info.ZstdForm.String()
		}
		// A region server would take such a file, and never show its cells right.
		if !bytes.Equal(info.First.Family, f.Family) {
			return fmt.Errorf("%s holds cells of family %s; move it to that family's directory", path, cell.Escape(info.First.Family))
		}
		return nil
	})
}

// Check reads every block and cell of the files. A server looks only at a file's two ends before it takes it.
func Check(ctx context.Context, dir storage.Path, files []File, workers int, progress func(cells int64)) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for _, f := range files {
		group.Go(func() error {
			return withReader(ctx, dir.Join(string(f.Family), f.Name), func(_ storage.File, r *hfile.Reader) error {
				_, err := r.Check(func(b hfile.Block) { progress(b.Cells) })
				return err
			})
		})
	}
	return group.Wait()
}

func withReader(ctx context.Context, path storage.Path, use func(storage.File, *hfile.Reader) error) error {
	file, err := path.Open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := hfile.Open(file, file.Size(), path.String())
	if err != nil {
		return err
	}
	return use(file, reader)
}

// InferSplits returns the boundaries of as many regions as possible that no file crosses.
func InferSplits(files []File) (splits [][]byte) {
	var reach []byte
	for _, f := range slices.SortedFunc(slices.Values(files), func(a, b File) int { return bytes.Compare(a.First, b.First) }) {
		if reach != nil && bytes.Compare(f.First, reach) > 0 {
			splits = append(splits, f.First)
		}
		if bytes.Compare(f.Last, reach) > 0 {
			reach = f.Last
		}
	}
	return splits
}

// Shares returns about how many bytes of the files fall to each region.
func Shares(files []File, regions []hbase.Region) []int64 {
	shares := make([]int64, len(regions))
	for _, f := range files {
		first, last := f.span(regions)
		for i := first; i <= last; i++ {
			shares[i] += f.Size / int64(last-first+1)
		}
	}
	return shares
}
