# shellcheck shell=sh disable=SC2016 # quoted scripts expand in the shell that runs them
# Makes the recordings that check_guests.py judges. Runs in a guest of any architecture.
set -e
cp -r programs /tmp
cd /tmp
PATH=$PATH$(printf ':%s' /tmp/programs/*/)
case $(uname -m) in
aarch64) arch=arm64 native=a64 chained=a64fp ;;
riscv64) arch=riscv64 native=rv chained=rvfp ;;
*) arch=armhf native=thumb chained=apcs ;;
esac
recorder=programs/unspool-record-$arch

record() { # NAME ARGUMENT...
    name=$1 status=0
    shift
    $recorder -o "$name.data" "$@" 2>"$name.log" || status=$?
    echo $status >"$name.status"
}

set_kernel() { echo "$2" >"/proc/sys/kernel/$1"; }

# On one processor: QEMU runs them in turns, and its cycle counter then fires in bursts.
record defaults -- busybox taskset 1 $native 80000 2
record clock -e cpu-clock -F 1999 -- $native 20000 1
record chains -e cpu-clock -F 1999 -g -- $chained 40000 1

for mode in unwind dwarf; do
    record bare-$mode -e cpu-clock:u -F 1999 --call-graph $mode,32768 -- ${native}bare 30000 1
    record long-$mode -e cpu-clock:u --call-graph $mode,32768 -- ${native}long 100
done

query='with recursive n(i) as (select 1 union all select i + 1 from n where i < 15000)
       select count(distinct hex(i * 7919)) from n'
record sqlite -e cpu-clock:u -F 1999 -- sqlite3 :memory: "$query"
busybox head -c 200000 /usr/bin/sqlite3 >sample
record xz -e cpu-clock:u -F 1999 -- xz -1 sample

# The whole machine: one process is older than the recording.
$native 1000000000 1 &
older=$!
busybox sleep 0.1
other=thumb
[ $arch != riscv64 ] || other=rvbare
record machine -a -e cpu-clock -F 499 -m 32M -- $other 100000 1
kill $older

# One module is loaded during the recording; the files are read through another, 9p.
busybox xzcat "$(busybox find /usr/lib/modules -name 'binfmt_misc.ko.xz')" >late.ko
record module -e cpu-clock -F 9999 -m 16M -g -- sh -c 'cat /boot/* >/dev/null; busybox insmod late.ko; mkdir misc
    mount -t binfmt_misc none misc; i=0; while [ $((i += 1)) -lt 2000 ]; do read -r _ <misc/status; done'

mkdir small
mount -t tmpfs -o size=64k none small
record full -o small/data -e cpu-clock -F 3999 -- $native 1000000000 1
cp small/data full.data

if [ $arch = arm64 ]; then
    record compat -e cpu-clock -F 1999 -- thumb 30000 1
    record compat-chains -e cpu-clock -F 1999 -g -- apcs 20000 1
    # The libraries are mapped on the processor that is not sampled.
    record one-cpu -C 1 -e cpu-clock -F 1999 -- busybox taskset 1 sh -c \
        'a64 25000 1 & busybox sleep 0.05; busybox taskset -p 2 $! >/dev/null; wait'
    echo 0 >/sys/devices/system/cpu/cpu1/online
    record offline -a -e cpu-clock -F 1999 -- a64 15000 1
    record offline-named -C 1 -- true
    record comes-online -e cpu-clock -F 1999 -- sh -c \
        'echo 1 >/sys/devices/system/cpu/cpu1/online; busybox taskset 2 a64 20000 1'
    recorder=programs/unspool-record-armhf
    record narrow-recorder -e cpu-clock -F 1999 -- a64 25000 1
fi

# As a user without privileges.
chmod 777 /tmp
mount -t tmpfs none /etc
echo user:x:1000:1000::/tmp:/bin/sh >/etc/passwd
echo user:x:1000: >/etc/group
recorder="busybox start-stop-daemon -S -c user -x programs/unspool-record-$arch --"
# shellcheck disable=SC3045 # busybox has it
ulimit -l 64
record forbidden -- true
set_kernel perf_event_paranoid 2
record user -e cpu-clock -F 1999 -- $native 20000 1
record user-kernel -e cpu-clock:k -- true
record user-machine -a -- true
record user-other -p 1 -- true
record user-rings -m 64M -- true
set_kernel perf_event_paranoid 1
set_kernel kptr_restrict 2
record user-hidden -- true

cp ./*.data ./*.log ./*.status /job
