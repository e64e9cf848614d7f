package cli

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"regexp"
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/hshift/hshift/cell"
)

// Readers that know nothing of hshift get all of a cell back, and no CSV field is a formula.
func TestExportLosesNothing(t *testing.T) {
	field := rapid.SliceOf(rapid.OneOf(rapid.Byte(), rapid.SampledFrom([]byte("=+-@;,\" \\x0\t\r\n"))))
	formula := regexp.MustCompile(`(^|;)[ "]*[-=+@]`)
	rapid.Check(t, func(t *rapid.T) {
		c := &cell.Cell{
			Row: field.Draw(t, "row"), Family: field.Draw(t, "family"), Qualifier: field.Draw(t, "qualifier"),
			Timestamp: rapid.Int64Min(0).Draw(t, "timestamp"), Value: field.Draw(t, "value"), Tags: field.Draw(t, "tags"),
			Type: rapid.SampledFrom([]cell.Type{cell.Put, cell.Delete, cell.DeleteColumn, cell.DeleteFamily, cell.DeleteFamilyVersion}).Draw(t, "type"),
		}
		want := map[string]string{
			"row": string(c.Row), "family": string(c.Family), "qualifier": string(c.Qualifier), "value": string(c.Value),
			"tags": string(c.Tags), "timestamp": strconv.FormatInt(c.Timestamp, 10), "type": c.Type.String(),
		}
		lines, err := csv.NewReader(bytes.NewReader(view(asBytes).appendCSV([]byte(csvHeader), c))).ReadAll()
		if err != nil || len(lines) != 2 || len(lines[0]) != len(want) {
			t.Fatalf("the CSV is %q: %v", lines, err)
		}
		var object map[string]json.RawMessage
		if line := view(asBytes).appendJSONLine(nil, c); json.Unmarshal(line, &object) != nil || bytes.IndexByte(line, '\n') != len(line)-1 {
			t.Fatalf("%q is no line of JSON", line)
		}
		for i, name := range lines[0] {
			var inJSON string
			if json.Unmarshal(object[name], &inJSON) != nil {
				inJSON = string(object[name]) // a number, or absent
			}
			for _, text := range []string{lines[1][i], inJSON} {
				if got, err := cell.Unescape(text); err != nil || string(got) != want[name] {
					t.Fatalf("%s is written as %q, want %q (%v)", name, text, want[name], err)
				}
			}
			if formula.MatchString(lines[1][i]) {
				t.Fatalf("a spreadsheet would run %q", lines[1][i])
			}
		}
	})
}
