package cluster

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Realm is the realm of every test KDC.
const Realm = "HSHIFT.TEST"

// A KDC is MIT's, on loopback, with its database and all keytabs in one directory.
type KDC struct{ Dir string }

func kerberosTool(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return path
	}
	return filepath.Join("/usr/sbin", name)
}

func fakeTime() string {
	found, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1") // the pattern is sound
	return strings.Join(found[:min(1, len(found))], "")
}

// KDCInstalled returns an error that says what is missing, unless a KDC can be started.
func KDCInstalled() error {
	if _, err := os.Stat(kerberosTool("krb5kdc")); err != nil || fakeTime() == "" {
		return errors.New("tests of a secured cluster need a KDC, which `make test` sets up")
	}
	return nil
}

// StartKDC makes a realm in a new directory, and serves it.
func StartKDC(dir string) (KDC, *Daemon, error) {
	k := KDC{dir}
	if err := k.configure(dir); err != nil {
		return k, nil, err
	}
	if err := k.run("kdb5_util", "create", "-s", "-P", "of no worth"); err != nil {
		return k, nil, err
	}
	daemon, err := k.serve()
	return k, daemon, err
}

// StartSkewed serves the same realm from another directory, with a clock that is off by as much as "+1h".
func (k KDC) StartSkewed(dir, offset string) (KDC, *Daemon, error) {
	twin := KDC{dir}
	if err := twin.configure(k.Dir); err != nil {
		return twin, nil, err
	}
	daemon, err := twin.serve("LD_PRELOAD="+fakeTime(), "FAKETIME="+offset)
	return twin, daemon, err
}

// configure writes the one file that the KDC and its clients read. It leaves nothing to DNS.
func (k KDC) configure(databaseDir string) error {
	addresses, err := FreeAddresses(1)
	if err != nil {
		return err
	}
	text := fmt.Sprintf(`[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  rdns = false
  udp_preference_limit = 1
[realms]
  %[1]s = {
    kdc = %[2]s
    kdc_listen = %[2]s
    kdc_tcp_listen = %[2]s
    database_name = %[3]s/principal
    key_stash_file = %[3]s/stash
    default_principal_flags = +preauth
  }
[logging]
  default = STDERR
`, Realm, addresses[0], databaseDir)
	return errors.Join(os.MkdirAll(k.Dir, 0o700), os.WriteFile(k.Conf(), []byte(text), 0o644))
}

// Conf returns the file for KRB5_CONFIG.
func (k KDC) Conf() string { return filepath.Join(k.Dir, "krb5.conf") }

func (k KDC) command(tool string, args ...string) *exec.Cmd {
	cmd := exec.Command(kerberosTool(tool), args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.Conf(), "KRB5_KDC_PROFILE="+k.Conf())
	return cmd
}

func (k KDC) run(tool string, args ...string) error {
	if out, err := k.command(tool, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s %q: %w\n%s", tool, args, err, out)
	}
	return nil
}

func (k KDC) serve(env ...string) (*Daemon, error) {
	cmd := k.command("krb5kdc", "-n")
	cmd.Env = append(cmd.Env, env...)
	daemon, err := StartDaemon(cmd, filepath.Join(k.Dir, "kdc.log"))
	if err != nil {
		return nil, err
	}
	return daemon, daemon.WaitFor("commencing operation")
}

// Admin runs one command of kadmin.
func (k KDC) Admin(args ...string) error { return k.run("kadmin.local", args...) }

// Add makes a principal and its keytab. The options are those of kadmin's addprinc.
func (k KDC) Add(principal string, options ...string) error {
	if err := k.Admin(append(append([]string{"addprinc", "-randkey"}, options...), principal)...); err != nil {
		return err
	}
	return k.Admin("ktadd", "-k", k.Keytab(principal), principal)
}

// Keytab returns the keytab of a principal that was added.
func (k KDC) Keytab(principal string) string {
	return filepath.Join(k.Dir, strings.ReplaceAll(principal, "/", "_")+".keytab")
}

// Kinit leaves a principal's ticket in a cache. The options are kinit's.
func (k KDC) Kinit(principal, cache string, options ...string) error {
	return k.run("kinit", append(options, "-k", "-t", k.Keytab(principal), "-c", cache, principal)...)
}
