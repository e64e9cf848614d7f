package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/config"

	"github.com/hshift/hshift/internal/hadoop/hadoopconf"
)

const (
	maxFileSize     = 16 << 20
	maxIncludeDepth = 8
)

// A profile is the relations of krb5.conf, in order. The library's own parser
// knows no includes, and rejects values that stock files have.
type profile []relation

// A relation's path is its section, its groups and its name.
type relation struct {
	path  []string
	value string
}

// readFile reads a file that should be small.
func readFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %d MiB", name, maxFileSize>>20)
	}
	return data, err
}

func profileNames() string { return cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf") }

// loadProfile reads the files in KRB5_CONFIG, of which one must exist.
func loadProfile() (p profile, err error) {
	found := false
	for _, name := range filepath.SplitList(profileNames()) {
		if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		found = true
		if err := p.read(name, 0); err != nil {
			return nil, refusedf("cannot read the Kerberos configuration: %v", err)
		}
	}
	if !found {
		return nil, refusedf("the cluster is secured with Kerberos, and there is no %s; set KRB5_CONFIG to the realm's krb5.conf", profileNames())
	}
	return p, nil
}

func (p *profile) read(name string, depth int) error {
	if depth > maxIncludeDepth {
		return fmt.Errorf("%s: includes nest more than %d deep", name, maxIncludeDepth)
	}
	text, err := readFile(name)
	if err != nil {
		return err
	}
	return p.parse(name, string(text), func(directive, target string) error {
		if directive == "include" {
			return p.read(target, depth+1)
		}
		entries, err := os.ReadDir(target)
		for _, e := range entries {
			if err == nil && !e.IsDir() && includedName.MatchString(e.Name()) {
				err = p.read(filepath.Join(target, e.Name()), depth+1)
			}
		}
		return err
	})
}

var (
	includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)
	includeLine  = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)$`)
)

func (p *profile) parse(name, text string, include func(directive, target string) error) error {
	if strings.Contains(text, "\x00") {
		return fmt.Errorf("%s is not plain text; save it as UTF-8", name)
	}
	var path []string
	lines := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text)
	for i, line := range strings.Split(lines, "\n") {
		line = strings.TrimSpace(line)
		key, value, isRelation := strings.Cut(line, "=")
		key, value = strings.TrimRight(key, "* \t"), strings.TrimSpace(value)
		switch m := includeLine.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';' || line == "{":
		case m != nil:
			if err := include(m[1], m[2]); err != nil {
				return err
			}
		case line[0] == '[' && strings.Contains(line, "]"):
			path = []string{line[1:strings.Index(line, "]")]}
		case len(path) == 0: // MIT's library passes over what comes before the first section
		case line[0] == '}' && len(path) > 1:
			path = path[:len(path)-1]
		case !isRelation || len(path) > maxIncludeDepth:
			return fmt.Errorf("%s, line %d: expected [SECTION], NAME = VALUE or the end of a group", name, i+1)
		case strings.HasPrefix(value, "{") || value == "" && path[0] == "realms" && len(path) == 1:
			path = append(path, key)
		default:
			*p = append(*p, relation{append(slices.Clone(path), key), strings.Trim(value, `"`)})
		}
	}
	return nil
}

// setting returns the first word of a relation in [libdefaults]. The first of several counts.
func (p profile) setting(name string) string {
	for _, r := range p {
		if slices.Equal(r.path, []string{"libdefaults", name}) {
			return firstWord(r.value)
		}
	}
	return ""
}

func firstWord(text string) string {
	word, _, _ := strings.Cut(strings.ReplaceAll(text, "\t", " "), " ")
	return word
}

// config returns what the library needs to find and ask a KDC.
func (p profile) config() *config.Config {
	c := config.New()
	d := &c.LibDefaults
	d.DefaultRealm, d.DefaultTGSEnctypeIDs = p.setting("default_realm"), aesTypes
	d.DNSLookupKDC = !slices.Contains([]string{"false", "no", "n", "off", "0", "nil"}, strings.ToLower(p.setting("dns_lookup_kdc")))
	d.UDPPreferenceLimit = 1 // TCP, which every KDC has and every ticket fits
	for _, r := range p {
		switch {
		case len(r.path) == 2 && r.path[0] == "domain_realm":
			domain := strings.ToLower(r.path[1])
			c.DomainRealm[domain] = cmp.Or(c.DomainRealm[domain], firstWord(r.value))
		case len(r.path) == 3 && r.path[0] == "realms" && r.path[2] == "kdc":
			i := slices.IndexFunc(c.Realms, func(realm config.Realm) bool { return realm.Realm == r.path[1] })
			if i < 0 {
				i = len(c.Realms)
				c.Realms = append(c.Realms, config.Realm{Realm: r.path[1]})
			}
			c.Realms[i].KDC = append(c.Realms[i].KDC, hadoopconf.WithPort(firstWord(r.value), "88"))
		}
	}
	return c
}
