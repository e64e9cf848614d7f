// Command serve keeps a test cluster running until it is interrupted, so that
// tests can attach to it instead of starting their own.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/hshift/hshift/test/cluster"
)

func main() {
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	c, err := cluster.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer c.Stop(false)
	fmt.Printf("HBase is running, with its root at %s. Ctrl-C stops it and removes its data.\n", c.Root())
	fmt.Printf("For tests:\n  export %s=%s\n", cluster.AttachVariable, c.Dir)
	fmt.Printf("For hshift:\n  export HADOOP_CONF_DIR=%[1]s HBASE_CONF_DIR=%[1]s\n", c.ConfDir())
	<-interrupted.Done()
}
