package storage_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hshift/hshift/internal/storage"
	"github.com/hshift/hshift/test/harness"
)

// listen returns the address of a server that calls serve and then says no more.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			defer conn.Close()
			serve(conn)
		}
	}()
	return listener.Addr().String()
}

func deadAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func withKeys(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "id")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "SECRET")
}

// expectOneLine asks both kinds of store at address, and wants the reasons given.
func expectOneLine(t *testing.T, address, fromHDFS, fromS3 string) {
	for location, want := range map[string]string{"hdfs://Pair/file": fromHDFS, "s3://bucket/file": fromS3} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			_, err := locate(t, cluster(address, address), location).Stat(t.Context())
			text := fmt.Sprint(err)
			for _, part := range []string{location, address, want} {
				if !strings.Contains(text, part) || strings.Contains(text, "\n") || strings.Contains(text, "SECRET") || errors.Is(err, fs.ErrNotExist) {
					t.Fatalf("got %q, want one line with %q", text, part)
				}
			}
			t.Log(text)
		})
	}
}

func TestDeadAddress(t *testing.T) {
	withKeys(t)
	expectOneLine(t, deadAddress(t), "refused", "refused")
}

func TestWebServerAtTheAddress(t *testing.T) {
	withKeys(t)
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	expectOneLine(t, server.Listener.Addr().String(), "RPC address", "404")
}

func TestSilentAddress(t *testing.T) {
	harness.Slow(t)
	withKeys(t)
	expectOneLine(t, listen(t, func(net.Conn) {}), "no answer", "no answer")
}

func TestInterruptingASilentServer(t *testing.T) {
	withKeys(t)
	for _, location := range []string{"hdfs://Pair/file", "s3://bucket/file"} {
		ctx, cancel := context.WithCancel(t.Context())
		address := listen(t, func(net.Conn) { cancel() })
		if _, err := locate(t, cluster(address, address), location).Open(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", location, err)
		}
	}
}

// The metadata service here is the test's own, on loopback.
func TestMetadataServiceCanBeForbidden(t *testing.T) {
	var asked atomic.Bool
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked.Store(true)
		http.NotFound(w, r)
	}))
	defer service.Close()
	t.Setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", service.URL)
	t.Setenv("AWS_ENDPOINT_URL", "http://"+deadAddress(t))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "absent"))
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "absent"))
	for _, disabled := range []string{"TRUE", "false"} {
		t.Setenv("AWS_EC2_METADATA_DISABLED", disabled)
		_, err := locate(t, storage.NewClient(storage.Config{}), "s3://bucket/file").Stat(t.Context())
		if !strings.Contains(fmt.Sprint(err), "no S3 credentials") || asked.Load() != (disabled == "false") {
			t.Errorf("disabled=%s: asked: %t, error: %v", disabled, asked.Load(), err)
		}
	}
}
