package job

import "fmt"

// A Ledger accounts for every cell. Each term is counted where it happens and
// none is derived from the others, so that their balance proves something.
type Ledger struct {
	Read     int64 `json:"read"`     // from the source's files
	Made     int64 `json:"made"`     // by the transform
	Written  int64 `json:"written"`  // to the target's files
	Hidden   int64 `json:"hidden"`   // markers, and what deletes, versions and TTL hide
	Filtered int64 `json:"filtered"` // left out on request
	Merged   int64 `json:"merged"`   // lost to another row's cell under --on-collision merge
	Rejected int64 `json:"rejected"` // set aside as bad input
}

func (l *Ledger) add(other Ledger) {
	l.Read += other.Read
	l.Made += other.Made
	l.Written += other.Written
	l.Hidden += other.Hidden
	l.Filtered += other.Filtered
	l.Merged += other.Merged
	l.Rejected += other.Rejected
}

func (l Ledger) check() error {
	if l.Read+l.Made != l.Written+l.Hidden+l.Filtered+l.Merged+l.Rejected {
		return fmt.Errorf("the ledger does not add up (%+v), so the target was not published; this is a bug in hshift, please report it", l)
	}
	return nil
}
