// Package hfile reads and writes HBase's store files.
package hfile

import (
	"errors"
	"io"

	"github.com/hshift/hshift/cell"
)

var errPending = errors.New("hfile: not implemented")

// Info is what a file's trailer and file info say about it.
type Info struct {
	Size                       int64 // of the file
	MajorVersion, MinorVersion int
	Comparator                 string
	Codec                      Codec
	ZstdForm                   ZstdForm // set if Codec is CodecZstd
	Encoding                   Encoding
	Bloom                      BloomType
	BloomPrefixLength          int // set if Bloom is BloomRowPrefix
	IndexLevels                int

	Cells             int64
	UncompressedBytes int64 // of all blocks, still encoded
	AvgKeyLength      int
	AvgValueLength    int
	// First and Last are the keys of the first and the last cell, or nil in an
	// empty file. They have no value.
	First, Last *cell.Cell
	// MinTimestamp and MaxTimestamp enclose the cells' timestamps, both ends
	// included. A file that does not say gets the whole range of int64.
	MinTimestamp, MaxTimestamp int64
	// DeleteFamilyCount counts DeleteFamily and DeleteFamilyVersion markers, or
	// is -1 if the file does not say.
	DeleteFamilyCount int64

	HasTags        bool // cells have room for tags; MaxTagsLength says if any is used
	MaxTagsLength  int
	TagsCompressed bool
	HasMVCC        bool
	MaxMVCC        int64

	CreateTime          int64    // in milliseconds, 0 if absent
	SequenceID          int64    // MAX_SEQ_ID_KEY, -1 if absent
	BulkLoad            bool     // BULKLOAD_TIMESTAMP is present
	BulkLoadTimestamp   int64    // its value
	SkipResetSequenceID bool     // SKIP_RESET_SEQ_ID
	Historical          bool     // HISTORICAL
	CompactedFiles      []string // COMPACTION_EVENT_KEY: the files that this one replaces
	// NeverCopy reports a file info entry that ties the file to its store, so
	// that the file must be rewritten rather than copied into another.
	NeverCopy bool
	// Entries is the file info as stored.
	Entries map[string][]byte

	// Fingerprint is a hash of the trailer and the load-on-open section.
	Fingerprint [16]byte
}

// A Reader reads one HFile. It is safe for concurrent use if its io.ReaderAt is.
type Reader struct{ info Info }

// Open reads the trailer and the load-on-open section of the file in r. The
// name is for messages. Here and in all later reads, damage is a
// fault.ErrCorrupt; a file that cannot be read faithfully is refused at once
// with a fault.ErrUnsupported. The Reader never closes r.
func Open(r io.ReaderAt, size int64, name string) (*Reader, error) { return nil, errPending }

// Info describes the file. Do not change the result.
func (r *Reader) Info() *Info { return &r.info }

// Name returns the name that was given to Open.
func (r *Reader) Name() string { return "" }

// MayContainRow returns false only if the file has no cell of the row. It asks
// the first and last key, and a ROW or ROWPREFIX_FIXED_LENGTH bloom filter.
func (r *Reader) MayContainRow(row []byte) (bool, error) { return false, errPending }

// MayContainColumn returns false only if the file has neither a cell of the
// column nor a family marker in the row. It asks any kind of bloom filter.
func (r *Reader) MayContainColumn(row, qualifier []byte) (bool, error) { return false, errPending }

// MayContainDeleteFamily returns false only if the row has no DeleteFamily or
// DeleteFamilyVersion marker in the file.
func (r *Reader) MayContainDeleteFamily(row []byte) (bool, error) { return false, errPending }

// An IndexEntry describes a stretch of the file that the block index points at.
type IndexEntry struct {
	// Row is at most the stretch's first row and at least the last row before
	// it. It need not be a row of the file, and is valid only during the visit.
	Row []byte
	// Offset and Size are in bytes on disk.
	Offset, Size int64
}

// WalkRoot visits the root index in order, without reading anything. An entry
// stands for all the data blocks beneath it.
func (r *Reader) WalkRoot(visit func(IndexEntry) error) error { return errPending }

// WalkIndex visits the index entry of every data block in order. It reads
// index blocks only.
func (r *Reader) WalkIndex(visit func(IndexEntry) error) error { return errPending }

// DefaultReadAhead is the size of a long scan's reads unless another is asked for.
const DefaultReadAhead = 512 << 10

// A Scanner is a cell.Iterator over a range of a file's rows. It holds
// its read-ahead and one uncompressed block.
type Scanner struct{ cell cell.Cell }

// NewScanner returns a scanner over the whole file. It reads at most readAhead
// bytes at a time (0 means DefaultReadAhead), or one block if that is more.
func (r *Reader) NewScanner(readAhead int) *Scanner { return &Scanner{} }

// Seek starts the scan anew, over the rows from start up to but excluding stop.
// An empty bound is open. Blocks that the index places beyond stop are not read,
// so for one row pass row and row+"\x00". Seek copies its arguments and may be
// called any number of times; an error shows in Err and is final.
func (s *Scanner) Seek(start, stop []byte) {}

// Next moves to the next cell.
func (s *Scanner) Next() bool { return false }

// Cell returns the current cell. The pointer is the same for the scanner's
// whole life, and the next call to Next overwrites what it points at.
func (s *Scanner) Cell() *cell.Cell { return &s.cell }

// MVCC returns the sequence id that is stored with the current cell, or 0.
func (s *Scanner) MVCC() int64 { return 0 }

// NewRow reports whether the current cell is the first of its row.
func (s *Scanner) NewRow() bool { return false }

// Err returns the error that ended the scan.
func (s *Scanner) Err() error { return errPending }

// Close hands the scanner's buffers on to later scanners. After it only Err
// and Close may be called.
func (s *Scanner) Close() {}

// WriterOptions are the settings of a new file. The zero value is valid.
type WriterOptions struct {
	Codec             Codec
	ZstdForm          ZstdForm // required with CodecZstd
	Encoding          Encoding
	Bloom             BloomType
	BloomPrefixLength int   // required with BloomRowPrefix
	BlockSize         int   // of data blocks before encoding; 0 means 64 KiB
	IndexBlockSize    int   // 0 means 128 KiB
	BloomBlockSize    int   // 0 means 128 KiB
	Tags              bool  // cells may have tags
	BulkLoad          bool  // write BULKLOAD_TIMESTAMP (as CreateTime) in place of MAX_SEQ_ID_KEY
	SequenceID        int64 // MAX_SEQ_ID_KEY
	CreateTime        int64 // in milliseconds
}

// Validate returns the error that NewWriter would.
func (o WriterOptions) Validate() error { return errPending }

// Summary describes a finished file.
type Summary struct{ Bytes, Cells int64 }

// A Writer writes one HFile of version 3. The same options and cells give the
// same bytes. It ends with Finish or Abandon; after any error it writes nothing more.
type Writer struct{}

// NewWriter starts a file. It writes to w in large pieces, and never closes it.
func NewWriter(w io.Writer, opts WriterOptions) (*Writer, error) { return nil, errPending }

// Append adds a cell, which must be of the same family as the one before and
// not sort below it. It keeps none of the cell's slices.
func (w *Writer) Append(c *cell.Cell) error { return errPending }

// Finish writes the rest of the file and hands the buffers on to later writers.
func (w *Writer) Finish() (Summary, error) { return Summary{}, errPending }

// Abandon gives up, leaving the output without a trailer. It does nothing after
// Finish, so it can be deferred.
func (w *Writer) Abandon() {}

// Block describes one block of a file.
type Block struct {
	Kind             string // "data", "leaf index", "bloom chunk", "file info" ...
	Offset           int64
	Size             int64 // on disk, with header and checksums
	UncompressedSize int64 // of the payload
	Cells            int64 // in a data block
}

// Stats is what Check counted.
type Stats struct {
	Rows, Cells, DeleteMarkers           int64
	KeyBytes, ValueBytes, TagBytes       int64
	LargestCell, LargestRow              int64 // in bytes of key, value and tags
	DataBlocks, IndexBlocks, BloomBlocks int64
	// MidRow is the row at which HBase would split the file, or nil.
	MidRow []byte
}

// Check reads the whole file and tests everything in it against everything else.
// If visit is not nil, it is told of each block in file order.
func (r *Reader) Check(visit func(Block)) (Stats, error) { return Stats{}, errPending }
