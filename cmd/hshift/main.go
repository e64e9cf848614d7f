// Command hshift reshapes HBase tables.
package main

import "github.com/hshift/hshift"

func main() { hshift.Main() }
