package snapshot

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/hshift/hshift/cell"
)

// Keys of Family.Attributes.
const (
	AttrVersions           = "VERSIONS"
	AttrMinVersions        = "MIN_VERSIONS"
	AttrTTL                = "TTL"
	AttrKeepDeletedCells   = "KEEP_DELETED_CELLS"
	AttrBlockSize          = "BLOCKSIZE"
	AttrCompression        = "COMPRESSION"
	AttrEncoding           = "DATA_BLOCK_ENCODING"
	AttrBloom              = "BLOOMFILTER"
	AttrMOB                = "IS_MOB"
	AttrNewVersionBehavior = "NEW_VERSION_BEHAVIOR"
	AttrEncryption         = "ENCRYPTION"
)

// ConfPrefixLength is the key of Family.Configuration that holds the prefix
// length of a ROWPREFIX_FIXED_LENGTH bloom filter.
const ConfPrefixLength = "RowPrefixBloomFilter.prefix_length"

// The settings that say where HDFS keeps a family's files.
const (
	AttrReplicas      = "DFS_REPLICATION"
	AttrStoragePolicy = "STORAGE_POLICY"
	ConfStoragePolicy = "hbase.hstore.block.storage.policy"
)

// Forever is the TTL of a family whose cells never expire, and the most
// versions that one can keep.
const Forever = math.MaxInt32

// Settings are a family's attributes, typed and with HBase's defaults filled
// in. Names are HBase's, in upper case.
type Settings struct {
	Versions           int
	MinVersions        int
	TTL                int    // seconds, or Forever
	KeepDeletedCells   string // FALSE, TRUE or TTL
	BlockSize          int
	Compression        string
	Encoding           string
	Bloom              string
	PrefixLength       int // 0 if not set
	MOB                bool
	NewVersionBehavior bool
	Encryption         string // the cipher, or empty
}

// KeepsDeleted reports whether the family retains cells that a marker hides.
func (s Settings) KeepsDeleted() bool { return s.KeepDeletedCells != "FALSE" }

// String returns the family's name, escaped for messages.
func (f Family) String() string { return cell.Escape([]byte(f.Name)) }

// Settings parses the family's attributes.
func (f Family) Settings() (Settings, error) {
	var err error
	number := func(key, text string, absent int) int {
		if text == "" {
			return absent
		}
		n, bad := strconv.ParseInt(text, 10, 32)
		if bad != nil && err == nil {
			err = corrupt("family %s: %s is %q, which is not a 32-bit number", f, key, text)
		}
		return int(n)
	}
	integer := func(key string, absent int) int { return number(key, f.Attributes[key], absent) }
	word := func(key, absent string) string { return cmp.Or(strings.ToUpper(f.Attributes[key]), absent) }
	s := Settings{
		Versions:           integer(AttrVersions, 1),
		MinVersions:        integer(AttrMinVersions, 0),
		TTL:                integer(AttrTTL, Forever),
		KeepDeletedCells:   word(AttrKeepDeletedCells, "FALSE"),
		BlockSize:          integer(AttrBlockSize, 64<<10),
		Compression:        word(AttrCompression, "NONE"),
		Encoding:           word(AttrEncoding, "NONE"),
		Bloom:              word(AttrBloom, "ROW"),
		PrefixLength:       number(ConfPrefixLength, f.lookup(ConfPrefixLength), 0),
		MOB:                word(AttrMOB, "") == "TRUE" || f.Attributes[AttrMOB] == "\xFF", // a byte in the first releases with MOB
		NewVersionBehavior: word(AttrNewVersionBehavior, "") == "TRUE",
		Encryption:         f.Attributes[AttrEncryption],
	}
	if keep := s.KeepDeletedCells; keep != "FALSE" && keep != "TRUE" && keep != "TTL" {
		err = corrupt("family %s: %s is %q, not FALSE, TRUE or TTL", f, AttrKeepDeletedCells, keep)
	}
	return s, err
}

// lookup returns a configuration value, which an attribute overrides.
func (f Family) lookup(key string) string {
	return cmp.Or(f.Attributes[key], f.Configuration[key])
}

// check makes the tests of HBase's TableDescriptorChecker.
func (f Family) check() error {
	if err := CheckFamilyName(f.Name); err != nil {
		return err
	}
	s, err := f.Settings()
	switch {
	case err != nil:
		return err
	case s.BlockSize < 1<<10 || s.BlockSize > 16<<20:
		return fmt.Errorf("family %s: %s is %d, but HBase takes 1 KiB to 16 MiB", f, AttrBlockSize, s.BlockSize)
	case s.TTL <= 0:
		return fmt.Errorf("family %s: %s is %d, but must be positive", f, AttrTTL, s.TTL)
	case s.Versions <= 0 || s.MinVersions < 0 || s.MinVersions > s.Versions:
		return fmt.Errorf("family %s: %s is %d and %s is %d, but the first must be positive and the second from 0 to the first",
			f, AttrVersions, s.Versions, AttrMinVersions, s.MinVersions)
	case s.Bloom == "ROWPREFIX_FIXED_LENGTH" && (s.PrefixLength <= 0 || s.PrefixLength > cell.MaxRowLength):
		return fmt.Errorf("family %s: a %s bloom filter needs %s, from 1 to %d", f, s.Bloom, ConfPrefixLength, cell.MaxRowLength)
	}
	return nil
}
