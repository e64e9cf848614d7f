#!/bin/sh
# Indexes cf:age in an empty Solr collection, with cf:name beside it:
#   examples/index-in-solr.sh hbase://zk/users solr://localhost:8983/users_by_age
#   hshift index lookup hbase://zk/users solr://localhost:8983/users_by_age 18
exec hshift index build "$@" --column cf:age --cover cf:name
