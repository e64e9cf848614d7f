package snapshot

import (
	"bytes"
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/hshift/hshift/cell"
	"github.com/hshift/hshift/internal/hbase/pb"
)

// A RegionInfo identifies a region, which holds the rows from Start up to but
// not including End. An empty key is unbounded.
type RegionInfo struct {
	Table      TableName
	ID         int64 // by convention its time of creation, in milliseconds
	Start, End []byte
	Offline    bool
	Split      bool // it is a parent, and its daughters hold its rows
	Replica    int
}

// A Region is a region with its files.
type Region struct {
	RegionInfo
	Stores []Store
}

// A Store is the files of one family in one region.
type Store struct {
	Family string
	Files  []StoreFile
}

// A StoreFile is an HFile, a link to one, or a reference to half of either.
type StoreFile struct {
	Name      string
	Size      int64      // of the whole HFile; 0 if not recorded
	Reference *Reference // nil unless Name is that of a reference
}

// A Reference selects half of a file.
type Reference struct {
	Row []byte
	Top bool // the rows from Row on; else those below it
}

// MOBRegion returns the pseudo-region under which a table's MOB files lie.
func MOBRegion(table TableName) RegionInfo {
	return RegionInfo{Table: table, Start: []byte(".mob")}
}

// IsMOB reports whether r is its table's MOBRegion.
func (r RegionInfo) IsMOB() bool { return r.ID == 0 && string(r.Start) == ".mob" }

// Serves reports whether the region's files are part of the table's rows, as
// those of a split parent, a replica and the MOB region are not.
func (r RegionInfo) Serves() bool { return !r.Split && r.Replica == 0 && !r.IsMOB() }

// EncodedName returns the name of the region's directory.
func (r RegionInfo) EncodedName() string {
	name := fmt.Appendf(nil, "%s,%s,%d", r.Table, r.Start, r.ID)
	if r.Replica > 0 {
		name = fmt.Appendf(name, "_%04X", r.Replica)
	}
	sum := md5.Sum(name)
	return hex.EncodeToString(sum[:])
}

// String names the region and its rows, for messages.
func (r RegionInfo) String() string {
	return fmt.Sprintf(`%s ["%s", "%s")`, r.EncodedName(), cell.Escape(r.Start), cell.Escape(r.End))
}

// EndsAfter reports whether row lies below the region's end.
func (r RegionInfo) EndsAfter(row []byte) bool {
	return len(r.End) == 0 || bytes.Compare(row, r.End) < 0
}

// Tile returns the regions that serve, in row order. It names the first gap or
// overlap unless every row lies in exactly one of them.
func Tile(regions []Region) ([]Region, error) {
	regions = slices.DeleteFunc(slices.Clone(regions), func(r Region) bool { return !r.Serves() })
	if len(regions) == 0 {
		return nil, corrupt("the table has no region")
	}
	slices.SortFunc(regions, compareRegions)
	if first := regions[0]; len(first.Start) > 0 {
		return nil, corrupt("there is a gap before the first region, %s", first)
	}
	for i := 1; i < len(regions); i++ {
		switch a, b := regions[i-1], regions[i]; {
		case !b.EndsAfter(b.Start):
			return nil, corrupt("region %s does not end after its start", b)
		case a.EndsAfter(b.Start):
			return nil, corrupt("regions %s and %s overlap", a, b)
		case !bytes.Equal(a.End, b.Start):
			return nil, corrupt("there is a gap between regions %s and %s", a, b)
		}
	}
	if last := regions[len(regions)-1]; len(last.End) > 0 {
		return nil, corrupt("there is a gap after the last region, %s", last)
	}
	return regions, nil
}

func compareRegions(a, b Region) int {
	return cmp.Or(bytes.Compare(a.Start, b.Start), cmp.Compare(a.ID, b.ID))
}

func parseRegionInfo(m *pb.RegionInfo) (RegionInfo, error) {
	if m == nil || m.RegionId == nil {
		return RegionInfo{}, corrupt("a region's id is missing")
	}
	table, err := TableNameFromProto(m.TableName)
	// An empty key becomes nil, so that equal regions look alike.
	start, end := append([]byte(nil), m.StartKey...), append([]byte(nil), m.EndKey...)
	return RegionInfo{table, *m.RegionId, start, end, m.GetOffline(), m.GetSplit(), int(m.GetReplicaId())}, err
}

// UnmarshalRegionInfo reads a RegionInfo as hbase:meta keeps it: PBUF and the message.
func UnmarshalRegionInfo(data []byte) (RegionInfo, error) { return decodeMagic(data, parseRegionInfo) }

// Proto returns HBase's message.
func (r RegionInfo) Proto() *pb.RegionInfo {
	return &pb.RegionInfo{
		RegionId: &r.ID, TableName: r.Table.Proto(), StartKey: pb.Present(r.Start), EndKey: pb.Present(r.End),
		Offline: &r.Offline, Split: &r.Split, ReplicaId: new(int32(r.Replica)),
	}
}

func parseRegion(m *pb.SnapshotRegionManifest) (Region, error) {
	info, infoErr := parseRegionInfo(m.RegionInfo)
	stores, err := pb.ConvertAll(m.FamilyFiles, parseStore)
	return Region{info, stores}, cmp.Or(infoErr, err)
}

// appendTo appends the region to a ManifestFile.
func (r Region) appendTo(manifest []byte) []byte {
	return append(manifest, pb.Marshal(&pb.SnapshotDataManifest{RegionManifests: []*pb.SnapshotRegionManifest{r.manifest()}})...)
}

func (r Region) manifest() *pb.SnapshotRegionManifest {
	m := &pb.SnapshotRegionManifest{RegionInfo: r.Proto()}
	for _, store := range r.Stores {
		family := &pb.FamilyFiles{FamilyName: &store.Family}
		for _, f := range store.Files {
			file := &pb.StoreFile{Name: &f.Name, Reference: f.Reference.proto()}
			if f.Size > 0 {
				file.FileSize = &f.Size
			}
			family.StoreFiles = append(family.StoreFiles, file)
		}
		m.FamilyFiles = append(m.FamilyFiles, family)
	}
	return m
}

func parseStore(m *pb.FamilyFiles) (Store, error) {
	if err := CheckFamilyName(m.GetFamilyName()); err != nil {
		return Store{}, corrupt("%v", err)
	}
	files, err := pb.ConvertAll(m.StoreFiles, func(f *pb.StoreFile) (StoreFile, error) { return parseStoreFile(f.Name, f.GetFileSize(), f.Reference) })
	return Store{m.GetFamilyName(), files}, err
}

func parseStoreFile(name *string, size int64, reference *pb.Reference) (f StoreFile, err error) {
	if name == nil {
		return f, corrupt("a file's name is missing")
	}
	if f = (StoreFile{Name: *name, Size: size}); reference != nil {
		f.Reference, err = parseReference(reference)
	}
	return f, err
}

// splitKeyTail follows the row in a reference's key: no family, no qualifier,
// the latest timestamp and the type that sorts first.
const splitKeyTail = "\x00\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"

func parseReference(m *pb.Reference) (*Reference, error) {
	if m.Range == nil {
		return nil, corrupt("a reference's half is missing")
	}
	key, top := m.Splitkey, *m.Range == pb.Reference_TOP
	rowLength := len(key) - 2 - len(splitKeyTail)
	if rowLength < 0 || rowLength != int(binary.BigEndian.Uint16(key)) || !top && *m.Range != pb.Reference_BOTTOM {
		return nil, corrupt("a reference does not name a row and a half")
	}
	return &Reference{Row: key[2 : 2+rowLength], Top: top}, nil
}

func (r *Reference) proto() *pb.Reference {
	if r == nil {
		return nil
	}
	half := pb.Reference_BOTTOM
	if r.Top {
		half = pb.Reference_TOP
	}
	length := binary.BigEndian.AppendUint16(nil, uint16(len(r.Row)))
	return &pb.Reference{Splitkey: slices.Concat(length, r.Row, []byte(splitKeyTail)), Range: &half}
}
