package solr

import (
	"cmp"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/hshift/hshift/internal/fault"
)

const (
	scheme      = "solr"
	httpsScheme = "solr+https"
	defaultPort = "8983"
)

var collectionName = regexp.MustCompile(`^\w[\w.-]*$`)

// A URL names a collection, or a core of a standalone server.
type URL struct {
	Address    string // HOST:PORT
	Collection string
	HTTPS      bool
}

// IsURL reports whether location is meant as a collection, even if it is malformed.
func IsURL(location string) bool {
	name, _, ok := strings.Cut(strings.ToLower(location), ":")
	return ok && (name == scheme || name == httpsScheme)
}

// ParseURL reads solr://HOST[:PORT]/COLLECTION, or the same with solr+https.
// It also takes the /solr that a browser shows before the name.
func ParseURL(location string) (URL, error) {
	u, err := url.Parse(location)
	if strings.Contains(location, "@") { // not repeated, since it may hold a password
		return URL{}, fault.Newf(fault.ErrUnsupported, "a solr:// address cannot hold a user or a password; set %s and %s", userVariable, passwordVariable)
	}
	if err == nil && IsURL(location) && isHost(u.Hostname()) && !strings.ContainsAny(location, "?#") {
		name := strings.TrimPrefix(strings.TrimPrefix(strings.TrimSuffix(u.Path, "/"), "/"), "solr/")
		port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPort), 10, 16)
		if err == nil && port > 0 && collectionName.MatchString(name) {
			return URL{net.JoinHostPort(u.Hostname(), strconv.Itoa(int(port))), name, u.Scheme == httpsScheme}, nil
		}
	}
	return URL{}, fault.Newf(fault.ErrUsage, "%.200q is not solr://HOST[:PORT]/COLLECTION, or the same with solr+https", location)
}

// isHost refuses the colons and brackets that url.Parse lets pass outside an IPv6 address.
func isHost(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil || name != "" && !strings.ContainsAny(name, ":[]")
}

// String returns what ParseURL reads.
func (u URL) String() string {
	location := url.URL{Scheme: scheme, Host: u.Address, Path: "/" + u.Collection}
	if u.HTTPS {
		location.Scheme = httpsScheme
	}
	return location.String()
}
