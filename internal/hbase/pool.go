package hbase

import (
	"sync"
	"time"
)

// A pool holds the connections that are not in use.
type pool struct {
	mu    sync.Mutex
	conns map[endpoint][]*conn // the most recently used is last
}

// take returns a connection, or nil. One that lay idle may have died unnoticed,
// and would leave in doubt a request that never arrived; so what is sent only
// once gets none but a connection that has just worked.
func (p *pool) take(to endpoint, once bool) *conn {
	maxIdle := 30 * time.Second
	if once {
		maxIdle = 250 * time.Millisecond
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for conns := p.conns[to]; len(conns) > 0; conns = p.conns[to] {
		last := conns[len(conns)-1]
		p.conns[to] = conns[:len(conns)-1]
		if time.Since(last.lastUsed) < maxIdle {
			return last
		}
		last.close()
	}
	return nil
}

func (p *pool) put(to endpoint, c *conn) {
	c.lastUsed = time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns[to] = append(p.conns[to], c)
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conns := range p.conns {
		for _, c := range conns {
			c.close()
		}
	}
	clear(p.conns)
}
