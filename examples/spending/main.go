// Spending makes a row for each customer, with what they spent on each item:
//
//	go run ./examples/spending migrate examples/orders /tmp/spending --regions 4
package main

import (
	"strconv"

	"github.com/hshift/hshift"
)

func main() {
	hshift.Job{Name: "spending-1", Families: []string{"spent"}, Map: byCustomer, Reduce: addUp}.Main()
}

// An order's key is a 4-byte counter, "|" and the customer.
func byCustomer(order *hshift.Row, out *hshift.Output) error {
	if item, cents := order.Value("order:item"), order.Value("order:cents"); item != nil && cents != nil {
		out.Put(order.Key()[5:], "spent:"+string(item), cents)
	}
	return nil
}

func addUp(customer *hshift.Row, out *hshift.Output) error {
	totals := map[string]int{}
	for c := range customer.Cells() {
		cents, err := strconv.Atoi(string(c.Value))
		if err != nil {
			return err
		}
		totals[string(c.Qualifier)] += cents
	}
	for item, cents := range totals {
		out.Put(customer.Key(), "spent:"+item, []byte(strconv.Itoa(cents)))
	}
	return nil
}
