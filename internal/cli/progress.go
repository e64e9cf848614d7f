package cli

import (
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/term"
)

const (
	redrawEvery = 200 * time.Millisecond
	logEvery    = 10 * time.Second
	// rateWindow is how far back the rate, and so the time left, looks.
	rateWindow = 20 * time.Second
	clearLine  = "\r\x1b[K"
	// surveyPhase is the first pass over a text, which counts bytes. All others count cells.
	surveyPhase = "survey"
)

// A progress is a job.Observer. On a terminal it redraws a bar for the current
// phase; elsewhere it logs a line now and then. Either way, a phase leaves one line behind.
type progress struct {
	s        streams
	terminal *os.File // nil if there is none
	done     atomic.Int64
	stopped  chan struct{}
	once     sync.Once
	drawing  sync.WaitGroup

	mu       sync.Mutex
	phase    string
	total    int64
	began    reading
	readings []reading // the recent ones, oldest first
}

type reading struct {
	at   time.Time
	done int64
}

// newProgress starts a display, which ends with the verb at the latest.
func newProgress(s streams) *progress {
	p := &progress{s: s, stopped: make(chan struct{})}
	interval := logEvery
	if f, ok := s.err.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		p.terminal, interval = f, redrawEvery
	}
	p.drawing.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case now := <-ticker.C:
				p.draw(now)
			case <-p.stopped:
				return
			}
		}
	})
	s.later(func() error { p.stop(); return nil })
	return p
}

func (p *progress) Phase(name string, done, total int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.endPhase()
	p.done.Store(done)
	p.phase, p.total, p.began = name, total, reading{time.Now(), done}
	p.readings = []reading{p.began}
}

func (p *progress) Advance(n int64) { p.done.Add(n) }

func (p *progress) Note(text string) { p.streams().note("%s", text) }

func (p *progress) stop() {
	p.once.Do(func() {
		close(p.stopped)
		p.drawing.Wait()
		p.endPhase()
	})
}

// streams returns the verb's streams, such that a note does not land in the middle of the bar.
func (p *progress) streams() streams {
	s := p.s
	s.err = p
	return s
}

func (p *progress) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	return p.s.err.Write(text)
}

func (p *progress) erase() {
	if p.terminal != nil {
		_, _ = io.WriteString(p.terminal, clearLine)
	}
}

func (p *progress) endPhase() {
	if p.phase == "" {
		return
	}
	now := reading{time.Now(), p.done.Load()}
	p.erase()
	fmt.Fprintf(p.s.err, "%-7s %s in %.1f s, %s\n", p.phase, plural(now.done, p.unit()), now.at.Sub(p.began.at).Seconds(), p.formatRate(rate(p.began, now)))
	p.phase = ""
}

func (p *progress) draw(at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.phase == "" {
		return
	}
	now := reading{at, p.done.Load()}
	for len(p.readings) > 1 && at.Sub(p.readings[1].at) >= rateWindow {
		p.readings = p.readings[1:]
	}
	p.readings = append(p.readings, now)
	status := p.status(now.done, p.total, rate(p.readings[0], now))
	if p.terminal == nil {
		fmt.Fprintf(p.s.err, "%-7s %s\n", p.phase, status)
		return
	}
	// A line that wraps cannot be redrawn, so the bar takes only what is left.
	const rest = len("compare ") + len(" 100%  999.9M cells/s  99h59m59s left") + 3
	columns, _, _ := term.GetSize(int(p.terminal.Fd()))
	width := max(min(columns-rest, barWidth), 0)
	line := []rune(fmt.Sprintf("%-7s │%-*s│ %s", p.phase, width, drawBar(now.done, max(p.total, 1), width), status))
	if columns > 0 {
		line = line[:min(len(line), columns-1)]
	}
	fmt.Fprint(p.terminal, clearLine, string(line))
}

// status takes total for an estimate, and so never claims to be done.
func (p *progress) status(done, total int64, perSecond float64) string {
	status := fmt.Sprintf("%3d%%  %s", min(int(100*float64(done)/float64(max(total, 1))), 99), p.formatRate(perSecond))
	if left := float64(total-done) / perSecond; left > 0 && left < 1e8 {
		status += fmt.Sprintf("  %s left", time.Duration(left+1)*time.Second)
	}
	return status
}

func rate(from, to reading) float64 {
	return float64(to.done-from.done) / max(to.at.Sub(from.at).Seconds(), 0.001)
}

func (p *progress) unit() string {
	if p.phase == surveyPhase {
		return "byte"
	}
	return "cell"
}

func (p *progress) formatRate(perSecond float64) string {
	value, prefix := perSecond, ""
	if perSecond >= 1 {
		value, prefix = humanize.ComputeSI(perSecond)
	}
	return fmt.Sprintf("%.1f%s %ss/s", value, prefix, p.unit())
}
