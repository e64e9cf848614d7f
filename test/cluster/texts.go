package cluster

import (
	"errors"
	"strings"
)

// ImportTsv runs HBase's tool of that name with a command line, and returns its error.
func (s Shell) ImportTsv(args ...string) error {
	answer, err := s.judge.call([]string{"import-tsv"}, strings.Join(args, "\n")+"\n")
	if code := strings.TrimSpace(answer); err == nil && code != "0" {
		return errors.New("ImportTsv ended with exit code " + code)
	}
	return err
}

// ToBytes returns, escaped, what Bytes.toBytes makes of each text as a value of the Java type.
func (s Shell) ToBytes(javaType string, texts ...string) []string {
	s.t.Helper()
	var body strings.Builder
	for _, text := range texts {
		body.WriteString(line(javaType, text))
	}
	return lines(s.do(body.String(), "to-bytes"))
}
