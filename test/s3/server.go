// Package s3 runs a real S3 server, SeaweedFS, on loopback for tests.
package s3

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/hshift/hshift/test/cluster"
	"github.com/hshift/hshift/test/harness"
)

// What a Server is set up with.
const (
	Bucket    = "tables"
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// A Server has one bucket, which starts empty.
type Server struct {
	// Endpoint is http://HOST:PORT.
	Endpoint string
	// Client looks at the server without hshift.
	Client *minio.Client
}

// Start runs a server for the length of the test. It points the environment, and
// so the commands that the test runs, at that server and at nothing else of AWS.
func Start(t *testing.T) *Server {
	t.Helper()
	weed := filepath.Join(harness.Root(), ".cache", "seaweedfs", "bin", "weed")
	if _, err := os.Stat(weed); err != nil {
		harness.Missing(t, errors.New("tests against S3 need SeaweedFS, which `make test` sets up"))
	}
	s, err := start(t, weed)
	if err != nil {
		t.Fatal(err)
	}
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || strings.HasSuffix(name, "_CONF_DIR") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL", s.Endpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", SecretKey)
	return s
}

func start(t *testing.T, weed string) (*Server, error) {
	dir := t.TempDir()
	identities := fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, AccessKey, SecretKey)
	if err := os.WriteFile(filepath.Join(dir, "s3.json"), []byte(identities), 0o600); err != nil {
		return nil, err
	}
	cmd := exec.Command(weed, "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false",
		"-master.raftHashicorp", "-master.electionTimeout=500ms", "-master.heartbeatInterval=100ms",
		"-volume.minFreeSpace=0",
		"-filer.localSocket=filer.sock", "-s3", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-s3.port.iceberg=0")
	cmd.Dir = dir
	// A new master pauses for seconds between volumes, so let one be enough.
	cmd.Env = append(os.Environ(), "WEED_MASTER_VOLUME_GROWTH_COPY_1=1")
	flags := []string{"s3.port", "s3.port.grpc", "master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc"}
	addresses, err := cluster.FreeAddresses(len(flags))
	if err != nil {
		return nil, err
	}
	for i, flag := range flags {
		_, port, _ := net.SplitHostPort(addresses[i])
		cmd.Args = append(cmd.Args, "-"+flag+"="+port)
		if role, ok := strings.CutSuffix(flag, ".port.grpc"); ok { // which has a socket file too
			t.Cleanup(func() { _ = os.Remove("/tmp/seaweedfs-" + role + "-grpc-" + port + ".sock") })
		}
	}
	daemon, err := cluster.StartDaemon(cmd, filepath.Join(dir, "weed.log"))
	if err != nil {
		return nil, err
	}
	t.Cleanup(daemon.Kill)
	if err := daemon.WaitFor("Start Seaweed S3 API Server"); err != nil {
		return nil, err
	}
	client, err := minio.New(addresses[0], &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1", MaxRetries: 60})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	return &Server{"http://" + addresses[0], client}, client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{})
}

// URL returns the location of a name in the bucket.
func (s *Server) URL(name string) string { return "s3://" + Bucket + "/" + name }
