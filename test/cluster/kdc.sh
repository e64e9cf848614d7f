#!/usr/bin/env bash
# Installs MIT's KDC and tools for the secured test cluster, and libfaketime, with
# which a KDC's clock is wrong. They come from Debian's packages.
set -euo pipefail
PATH=$PATH:/usr/sbin

if command -v krb5kdc kadmin.local kdb5_util kinit | wc -l | grep -qx 4 && compgen -G '/usr/lib/*/faketime/libfaketime.so.1' >/dev/null; then
  exit
fi
echo "Installing a KDC"
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
if ! "${as_root[@]}" apt-get update -qq ||
  ! "${as_root[@]}" apt-get install -qq --no-install-recommends krb5-kdc krb5-admin-server krb5-user libfaketime; then
  echo "The tests need MIT Kerberos's KDC, kadmin.local and kinit, and libfaketime. Install them, and run this again." >&2
  exit 1
fi
