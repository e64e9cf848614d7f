package solr

import (
	"bytes"
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hshift/hshift/internal/index"
)

func TestParseURL(t *testing.T) {
	for location, want := range map[string]string{
		"solr://host/users":            "solr://host:8983/users",
		"SOLR://host:80/solr/a.b-c/":   "solr://host:80/a.b-c",
		"solr://[::1]:1/solr":          "solr://[::1]:1/solr",
		"SOLR+https://host/solr/users": "solr+https://host:8983/users",
		"solr://host:8983":             "",
		"solr:///users":                "",
		"solr://host:99999/users":      "",
		"solr://host/a/b":              "",
		"solr://C:]:1/a":               "",
		"solr://host:1:2/a":            "",
		"solr://host/..":               "",
		"solr://host/solr/#/users":     "",
		"solr://host/users?q=1":        "",
		"solr://me:secret@host/users":  "",
		"solr://me:secret%@host/users": "",
	} {
		u, err := ParseURL(location)
		if (err != nil) != (want == "") || err == nil && u.String() != want || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %s, %v; want %q", location, u, err, want)
		}
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("solr://host:8983/solr/users")
	f.Add("solr://[::1]/a")
	f.Fuzz(func(t *testing.T, location string) {
		if u, err := ParseURL(location); err == nil {
			if again, err := ParseURL(u.String()); again != u {
				t.Errorf("%q gives %v, and that gives %v, %v", location, u, again, err)
			}
		}
	})
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte(`{"responseHeader": {"partialResults": [1]}, "response": {"docs": [{"id": ["0x61"]}, null]}}`))
	f.Add([]byte(`{"version": 1, "table": "t", "definition": {"column": "cf:age", "style": "rows", "cover": ["cf:name"]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if r, err := new(Collection).parse(http.StatusOK, text); err == nil && r.Response != nil {
			for _, doc := range r.Response.Docs {
				decode(doc.text(fieldID))
			}
		}
		if m, err := parseManifest(string(text)); err == nil {
			written, _ := json.Marshal(m)
			if again, err := parseManifest(string(written)); err != nil || again.Definition.String() != m.Definition.String() {
				t.Errorf("%s is written as %s, which gives %v, %v", text, written, again, err)
			}
		}
	})
}

func TestEncodingKeepsBytesAndTheirOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		some := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 9, 10, '*', 0x7F, 0x80, 0xFF}), 0, 3)
		a, b := some.Draw(t, "a"), some.Draw(t, "b")
		if back, ok := decode(encode(a)); !ok || !bytes.Equal(back, a) || strings.Compare(encode(a), encode(b)) != bytes.Compare(a, b) || encode(a) >= afterAll {
			t.Fatalf("%q is %s, and %q is %s", a, encode(a), b, encode(b))
		}
	})
}

func TestFieldNames(t *testing.T) {
	plain := regexp.MustCompile(`^[A-Za-z_]\w*$`)
	rapid.Check(t, func(t *rapid.T) {
		c := index.Column{Family: rapid.StringN(1, 3, -1).Draw(t, "family"), Qualifier: string(rapid.SliceOf(rapid.Byte()).Draw(t, "qualifier"))}
		if !plain.MatchString(fieldName(c)) {
			t.Fatalf("%s gets the field %q", c, fieldName(c))
		}
	})
	column := index.Column{Family: "cf", Qualifier: "a_b"}
	for _, other := range []index.Column{{Family: "cf_a", Qualifier: "b"}, {Family: "cf", Qualifier: "a_b_hex"}, {Family: "hshift", Qualifier: "key"}} {
		if _, err := fieldsOf(&index.Definition{Column: column, Cover: []index.Column{other}}); err == nil {
			t.Errorf("%s shares a field, and is not refused", other)
		}
	}
}
