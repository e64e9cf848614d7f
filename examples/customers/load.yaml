# In this directory: hshift migrate -f load.yaml
source: customers.csv
target: customers-table
family: cf
key: salt(col("id"), 4) + col("id")
type: [orders=int, balance=decimal]
skip-empty: true
