#!/bin/sh
# Sums an access log for each user into a new table of 20 regions:
#   examples/access-log.sh hbase://zk/access_log hbase://zk/traffic
# A row of the log has the key TIME|USER and the text columns log:bytes, log:status
# and log:path. The new counters are 8-byte longs, which HBase can increment.
exec hshift migrate "$@" --regions 20 \
	--group-by 'field(key, "|", 1)' \
	--aggregate 'sum:requests=fromint64(count())' \
	--aggregate 'sum:bytes=fromint64(sum(col("log:bytes")))' \
	--aggregate 'sum:errors=fromint64(count(atoi(col("log:status")) >= 500))' \
	--aggregate 'sum:last_path=last(col("log:path"))'
