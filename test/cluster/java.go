package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hshift/hshift/test/harness"
)

// cached returns the path of something that setup.sh installs.
func cached(name string) string {
	return filepath.Join(harness.Root(), ".cache", name)
}

// Installed returns an error that says what is missing, unless a JDK and the
// cluster's jars are in place.
func Installed() error {
	for _, name := range []string{"jdk/bin/javac", "jars.xml"} {
		if _, err := os.Stat(cached(name)); err != nil {
			return errors.New("tests against real HBase need a JDK and jars, which `make test` sets up")
		}
	}
	return nil
}

// A JVM says how to run Java with the cluster's jars.
type JVM struct {
	// ClassPath goes before the jars: directories of configuration and classes.
	ClassPath []string
	// Flags are options for the JVM itself.
	Flags []string
}

// QuickJVM returns a JVM that reads the configuration in confDir, has a heap
// such as "512m", and is tuned to start quickly rather than to run fast.
func QuickJVM(confDir, heap string) JVM {
	jvm := JVM{
		ClassPath: []string{confDir},
		Flags:     []string{"-Xmx" + heap, "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"},
	}
	if krb5, err := filepath.EvalSymlinks(filepath.Join(confDir, "krb5.conf")); err == nil { // of a secured cluster
		jvm.Flags = append(jvm.Flags, "-Djava.security.krb5.conf="+krb5, "--add-opens=java.security.jgss/sun.security.krb5=ALL-UNNAMED")
	}
	return jvm
}

// Command returns the command that runs a main class.
func (j JVM) Command(class string, args ...string) *exec.Cmd {
	cmd := exec.Command(cached("jdk/bin/java"), j.Flags...)
	for _, pkg := range []string{
		"java.lang", "java.lang.reflect", "java.io", "java.nio", "java.net", "java.util",
		"java.util.concurrent", "sun.nio.ch", "jdk.internal.misc", "jdk.internal.ref",
	} {
		cmd.Args = append(cmd.Args, "--add-opens=java.base/"+pkg+"=ALL-UNNAMED")
	}
	separator := string(os.PathListSeparator)
	cmd.Args = append(cmd.Args,
		"-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true",
		"-Djava.net.preferIPv4Stack=true",
		"-cp", strings.Join(j.ClassPath, separator)+separator+cached("jars/*"), class)
	cmd.Args = append(cmd.Args, args...)
	return cmd
}

// Compile compiles the Java files in sourceDir against the cluster's jars.
func Compile(sourceDir, classDir string) error {
	sources, err := os.ReadDir(sourceDir)
	if err != nil {
		return err
	}
	javac := exec.Command(cached("jdk/bin/javac"), "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", cached("jars/*"), "-d", classDir)
	for _, source := range sources {
		javac.Args = append(javac.Args, filepath.Join(sourceDir, source.Name()))
	}
	if out, err := javac.CombinedOutput(); err != nil {
		return fmt.Errorf("compile %s: %w\n%s", sourceDir, err, out)
	}
	return nil
}
