#!/bin/sh
# container.sh PROGRAM [ARGUMENT...]: runs it as /app/work with its own root, /tmp and process ids.
# All of those vanish when it ends. The script runs itself again inside the new namespaces.
set -e
if [ $$ != 1 ]; then
    exec unshare --map-root-user --mount --pid --fork sh "$0" "$@"
fi
program=$(command -v "$1")
shift
mkdir -p root
mount -t tmpfs none root
mkdir root/app root/tmp
mount -t tmpfs none root/tmp
cp "$program" root/app/work
cp "$program" root/app/copy
ldd "$program" | grep -o '/[^ ]*' | xargs cp --parents -t root
exec unshare --root=root --wd=/tmp /app/work "$@"
