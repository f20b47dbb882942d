#!/bin/sh
# Runs a command in a network namespace that has loopback and nothing else.
set -eu
PATH="$PATH:/usr/sbin:/sbin"
for program in unshare ip; do
  command -v "$program" >/dev/null || {
    echo "The real tests need Linux, with $program: install util-linux and iproute2." >&2
    exit 1
  }
done
if [ "$(id -u)" = 0 ] && unshare --net true 2>/dev/null; then
  exec unshare --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
fi
# Raising loopback takes root in a user namespace. A second one gives the command the caller's own ids back.
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh \
  unshare --map-user="$(id -u)" --map-group="$(id -g)" "$@"
