#!/bin/sh
# Spreads a table whose keys begin with a 4-byte counter over 20 even regions:
#   examples/bit-reversal.sh examples/orders /tmp/orders-reversed
exec hshift migrate "$@" --key 'bitreverse(key[0:4]) + key[4:]' --regions 20
