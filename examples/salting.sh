#!/bin/sh
# Puts Phoenix's salt byte before each key, and begins a region at each of the 8 buckets:
#   examples/salting.sh examples/orders /tmp/orders-salted
exec hshift migrate "$@" --key 'salt(key, 8) + key' --regions 8
