package cluster

import (
	"fmt"
	"os"
	"path/filepath"
)

// Nameservice is the name of an HA's file system.
const Nameservice = "pair"

// An HA is an HDFS with two NameNodes, which share their edits through a local
// directory, and one DataNode. Nothing fails over by itself.
type HA struct {
	dir       string
	addresses []string
	nameNodes [2]*Daemon
	dataNode  *Daemon
	active    int
}

// StartHA starts an HA that keeps everything in dir, and returns when its first
// NameNode is active. Call Stop even if it fails.
func StartHA(dir string) (h *HA, err error) {
	h = &HA{dir: dir}
	if h.addresses, err = FreeAddresses(4); err != nil {
		return h, err
	}
	if err := h.format(); err != nil {
		return h, err
	}
	for i := range h.nameNodes {
		if err := h.launch(i); err != nil {
			return h, err
		}
	}
	if h.dataNode, err = h.start(0, "datanode", DataNodeClass); err != nil {
		return h, err
	}
	if err := h.activate(0); err != nil {
		return h, err
	}
	return h, h.dataNode.WaitFor("Acknowledging ACTIVE Namenode")
}

func (h *HA) format() error {
	for i := range h.nameNodes {
		site := HDFSSite()
		site["dfs.nameservices"] = Nameservice
		site["dfs.ha.namenodes."+Nameservice] = "nn0,nn1"
		site["dfs.ha.namenode.id"] = fmt.Sprint("nn", i)
		for j := range h.nameNodes {
			site[fmt.Sprintf("dfs.namenode.rpc-address.%s.nn%d", Nameservice, j)] = h.addresses[j]
			site[fmt.Sprintf("dfs.namenode.http-address.%s.nn%d", Nameservice, j)] = h.addresses[2+j]
		}
		site["dfs.namenode.name.dir"] = "file://" + h.nameDir(i)
		site["dfs.namenode.shared.edits.dir"] = "file://" + filepath.Join(h.dir, "edits")
		site["dfs.heartbeat.interval"] = "1"
		site["dfs.blocksize"] = "1m" // so that writers often need the NameNode
		// As on a busy cluster, a writer often closes a file before its blocks are reported.
		site["dfs.blockreport.incremental.intervalMsec"] = "100"
		core := Properties{"fs.defaultFS": "hdfs://" + Nameservice, "hadoop.tmp.dir": filepath.Join(h.dir, "data")}
		if err := WriteConf(h.confDir(i), map[string]Properties{"core-site.xml": core, "hdfs-site.xml": site}); err != nil {
			return err
		}
	}
	if err := h.run("format", NameNodeClass, "-format", "-force"); err != nil {
		return err
	}
	return os.CopyFS(h.nameDir(1), os.DirFS(h.nameDir(0)))
}

// ConfDir returns the directory for HADOOP_CONF_DIR.
func (h *HA) ConfDir() string { return h.confDir(0) }

// Standby returns the HOST:PORT of the NameNode that is not active.
func (h *HA) Standby() string { return h.addresses[1-h.active] }

func (h *HA) confDir(i int) string { return filepath.Join(h.dir, fmt.Sprint("conf", i)) }
func (h *HA) nameDir(i int) string { return filepath.Join(h.dir, fmt.Sprint("name", i)) }

func (h *HA) start(conf int, log, class string, args ...string) (*Daemon, error) {
	return StartDaemon(QuickJVM(h.confDir(conf), "512m").Command(class, args...), filepath.Join(h.dir, log+".log"))
}

func (h *HA) run(log, class string, args ...string) error {
	tool, err := h.start(0, log, class, args...)
	if err != nil {
		return err
	}
	return tool.Wait()
}

func (h *HA) launch(i int) (err error) {
	h.nameNodes[i], err = h.start(i, fmt.Sprint("namenode", i), NameNodeClass)
	return err
}

func (h *HA) activate(i int) error {
	if err := h.nameNodes[i].WaitFor("Starting services required for standby state"); err != nil {
		return err
	}
	h.active = i
	// The flag skips asking the other NameNode, which may be dead.
	return h.run("haadmin", "org.apache.hadoop.hdfs.tools.DFSHAAdmin", "-transitionToActive", "--forceactive", fmt.Sprint("nn", i))
}

// Failover kills the active NameNode as kill -9 does, and makes the other one
// active. For some seconds neither is. The killed one then restarts as standby.
func (h *HA) Failover() error {
	killed := h.active
	h.nameNodes[killed].Kill()
	if err := h.activate(1 - killed); err != nil {
		return err
	}
	return h.launch(killed)
}

// Stop ends the daemons.
func (h *HA) Stop() {
	for _, daemon := range append(h.nameNodes[:], h.dataNode) {
		if daemon != nil {
			daemon.Kill()
		}
	}
}
