# shellcheck shell=sh
# Makes the recordings that check_waits.py judges. Runs in a guest of either architecture.
set -e
cp timed* unspool-record /tmp
cd /tmp
chmod 777 /tmp
mount -t tmpfs none /etc
echo user:x:1000:1000::/tmp:/bin/sh >/etc/passwd
echo user:x:1000: >/etc/group
echo 2 >/proc/sys/kernel/perf_event_paranoid

as() { # USER PROGRAM ARGUMENT...
    user=$1 program=$2
    shift 2
    busybox start-stop-daemon -S -n "$$" -c "$user" -a "$program" -- "$@"
}

record() { # USER NAME ARGUMENT...
    name=$1-$2 user=$1
    shift 2
    as "$user" ./unspool-record --off-cpu -o "$name.data" "$@" >"$name.out" 2>"$name.log"
}

echo root:x:0:0::/root:/bin/sh >>/etc/passwd
for user in root user; do
    record "$user" all -- ./timed all 10 24 /job/disk
    for variant in timed*; do
        as "$user" "./$variant" deadlock &
        busybox sleep 0.5
        pid=$(busybox pidof "$variant")
        record "$user" "stuck-$variant" -p "$pid" -- busybox sleep 0.5
        kill "$pid"
        wait
    done
done
record root storm -- ./timed storm 20000
record root machine -a -- ./timed all 10 24 /job/disk

mount -t tracefs none /sys/kernel/tracing
perf record -e cpu-clock/freq=999/ -e sched:sched_switch --switch-events --call-graph dwarf -m 16M -o perf-all.data \
    -- ./timed all 10 24 /job/disk >perf-all.out 2>perf-all.log

cp ./*.data ./*.log ./*.out /job
