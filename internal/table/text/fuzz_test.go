package text

import (
	"bytes"
	"encoding/binary"
	"encoding/csv"
	"encoding/json"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/hshift/hshift/cell"
)

// FuzzCSV holds the reader against encoding/csv, where that finds no fault.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{"a,b\n\"c\"\"\n\",\n", "\"a\"b\n\"", "a,\"\"", "\n\n,\"x\"\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		r, giveBack := borrowReader()
		defer giveBack()
		r.reset(iotest.HalfReader(bytes.NewReader(data)), dialect{separator: ",", quotes: true, width: len(data)}, 0, 0)
		var got [][]string
		var again []byte
		for r.next() {
			if before := bytes.Count(again, []byte("\n")); r.number != int64(before)+1 {
				t.Fatalf("the record after %d lines has the number %d", before, r.number)
			}
			again = append(again, r.whole...)
			if fields, err := r.split(); err == nil && len(r.text) > 0 {
				got = append(got, nil)
				for _, field := range fields {
					got[len(got)-1] = append(got[len(got)-1], string(field))
				}
			}
		}
		if !bytes.Equal(again, data) {
			t.Fatalf("the records together are %q", again)
		}
		model := csv.NewReader(bytes.NewReader(data))
		model.FieldsPerRecord = -1
		// The model changes CRLF within quotes.
		if want, err := model.ReadAll(); err == nil && !bytes.Contains(data, []byte("\r")) && !slices.EqualFunc(got, want, slices.Equal) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

// FuzzObject holds the parser against encoding/json.
func FuzzObject(f *testing.F) {
	for _, seed := range []string{`{"a": 1, "b\u00e9": "\ud83d\ude00\n", "c": [1, {"d": "]\""}], "e": null}`, `{}`, `{"a":01}`, `{"a":"\ud800"}`, `{"a":1,}`, `[1]`} {
		f.Add([]byte(seed))
	}
	surrogate := regexp.MustCompile(`(?i)\\ud[89a-f]`)
	f.Fuzz(func(t *testing.T, line []byte) {
		members, err := new(objectParser).parse(line)
		var object map[string]json.RawMessage
		valid := json.Unmarshal(line, &object) == nil && object != nil
		if err == nil && !valid || err != nil && valid && !surrogate.Match(line) {
			t.Fatalf("the error is %v, and encoding/json says valid: %v", err, valid)
		}
		if err != nil || !utf8.Valid(line) {
			return
		}
		got, want := map[string][]byte{}, map[string][]byte{}
		for _, m := range members {
			got[string(m.name)] = m.value
		}
		for name, raw := range object {
			var text *string
			if want[name] = raw; json.Unmarshal(raw, &text) == nil {
				if want[name] = nil; text != nil {
					want[name] = []byte(*text)
				}
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	})
}

// FuzzTypes holds decimals against math/big, and escapes against cell.Unescape.
func FuzzTypes(f *testing.F) {
	for _, seed := range []string{"0", "-128", "128", "-129.00", "+.5e-2", "99999999999999999999999", `a\x0A\x5c`, `\x`, "2024-03-01 10:00:00.5+01:00"} {
		f.Add(seed)
	}
	decimal := regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?$`)
	f.Fuzz(func(t *testing.T, text string) {
		for _, typ := range valueTypes[1:] {
			if got, ok := typ.append([]byte("kept"), []byte(text)); ok && !bytes.HasPrefix(got, []byte("kept")) {
				t.Fatalf("%s gives %q", typ.Name, got)
			}
		}
		want, err := cell.Unescape(text)
		if got, ok := appendUnescaped(nil, []byte(text)); ok != (err == nil) || ok && !bytes.Equal(got, want) {
			t.Fatalf("unescaping gives %q and %v, want %q and %v", got, ok, want, err)
		}
		if !decimal.MatchString(text) || len(text) > 1000 {
			return
		}
		got, ok := appendDecimal(nil, []byte(text))
		if !ok {
			t.Fatal("the decimal is refused")
		}
		digits := new(big.Int).SetBytes(got[4:])
		if got[4] >= 0x80 {
			digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(got[4:]))))
		}
		value, _ := new(big.Rat).SetString(digits.String() + "e" + big.NewInt(-int64(int32(binary.BigEndian.Uint32(got)))).String())
		if digits.Sign() < 0 {
			digits.Not(digits)
		}
		if model, _ := new(big.Rat).SetString(text); value.Cmp(model) != 0 || len(got[4:]) != digits.BitLen()/8+1 {
			t.Fatalf("the decimal is %x, which is %v", got, value)
		}
	})
}

// FuzzFile demands of any bytes, under any name, one result however they are cut.
func FuzzFile(f *testing.F) {
	for i, seed := range []string{
		"Title\nid;a\nk;\"x\ny\"\nk;\"\n;;\nk2;z", "k\tv\nk\n", `{"id": 1, "a": [2]}` + "\n{\n",
		"row,family,qualifier,timestamp,type,value,tags\nr,f,q,5,Put,v,\\x00\\x01\\x01\nr,f,z,4,Delete,,\ns,g,,1,Put,,\n",
		"r\tf:q\t5\tPut\tv\ns\tf:q\t5\tPut\tv\n", `{"row":"r","family":"f","qualifier":"","timestamp":1,"type":"Put","value":""}`,
	} {
		f.Add(seed, uint8(min(i, 3)), uint8(5))
	}
	f.Add("k\tv\rk\tx\ny\r", uint8(1), uint8(5))
	f.Fuzz(func(t *testing.T, text string, kind, chunk uint8) {
		im := []Import{keyed(), {Fields: []string{"HBASE_ROW_KEY", "f:q"}}, keyed(), {}}[kind%4]
		im.MaxErrors = math.MaxInt64
		name := []string{"f", "f.csv", "f.tsv", "f.jsonl"}[kind/4%4]
		whole, err := open(im, 0, name, text)
		if err != nil {
			return
		}
		if _, err := whole.Survey(t.Context()); err != nil {
			t.Fatal(err)
		}
		cut, err := open(im, 1+int64(chunk)+int64(len(text)/64), name, text)
		if err != nil {
			t.Fatal(err)
		}
		want, wholeErr := read(whole, math.MaxInt32)
		got, cutErr := read(cut, 1)
		if diff := cmp.Diff(want, got); diff != "" || wholeErr != nil || cutErr != nil {
			t.Fatalf("errors %v and %v (-whole +cut):\n%s", wholeErr, cutErr, diff)
		}
		end := "\n"
		if cut.Files[0].CR {
			end = "\r"
		}
		if lines := int64(strings.Count(strings.TrimSuffix(text, end), end) + 1); cut.Lines != lines && cut.Files[0].Codec == "" {
			t.Fatalf("counted %d lines of %d", cut.Lines, lines)
		}
	})
}
