#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process: prepares the system, runs the job that scripts/guest wrote, powers off.

/bin/busybox --install -s /bin
export HOME=/root PEVKIT_SOURCE_DIR=/pevkit/source
export PATH=/pevkit/build:/pevkit/build/workloads:/usr/bin:/usr/sbin

mkdir -p /proc /sys /dev /tmp /etc /root
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
# Until some controller is enabled, Linux 6.1 gives a new cgroup none for perf events. The bare
# guest tests that.
grep -q x86-64-bare /job || echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
mount -t devtmpfs devtmpfs /dev
mkdir /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs tmpfs /dev/shm
mount -t tmpfs tmpfs /tmp
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr

printf '%s\n' root:x:0:0::/root:/bin/sh nobody:x:65534:65534::/nonexistent:/bin/sh >/etc/passwd
printf '%s\n' root:x:0: nogroup:x:65534: >/etc/group
hostname guest
ip link set lo up

echo 2 >/proc/sys/kernel/perf_event_paranoid
# Emulated interrupts are slow, and the kernel would answer by lowering the highest sample rate.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent

cd /tmp && sh /job </dev/null
# Setting a terminal mode waits until the console has sent everything.
stty onlcr
poweroff -f
