# shellcheck shell=sh disable=SC2016 # quoted scripts expand in the shell that runs them
# Makes the recordings that check_events.py judges. Runs in an arm64 guest with two processors.
set -e
cp -r programs /tmp
cd /tmp
PATH=$PATH:/tmp/programs
recorder=unspool-record-arm64

record() { # NAME ARGUMENT...
    name=$1 status=0
    shift
    $recorder -o "$name.data" "$@" 2>"$name.log" || status=$?
    echo $status >"$name.status"
}

record unmounted -e sched:sched_switch -- true
mount -t tracefs none /sys/kernel/tracing
$recorder --list >list.log
perf list --raw-dump tracepoint >perf-list.log 2>/dev/null

record calls -e syscalls:sys_enter_close -- counted
perf record -q -N -e syscalls:sys_enter_close -o perfs-calls.data -- counted
perf script -i calls.data -G -F trace >calls-by-perf.log
record filtered -e syscalls:sys_enter_close --filter 'fd >= 1015' -- counted
record bad-filter -e syscalls:sys_enter_close --filter 'colour == 1' -- counted
record pattern -e 'syscalls:sys_e*_close,page-faults/period=1/u' -g -- counted
record streamed -o - -e syscalls:sys_enter_close -- counted >streamed.data
record machine -a -e sched:sched_process_exec -- sh -c 'counted; busybox taskset 2 counted; true'
record terms -e armv8_pmuv3/event=0x11,period=200000/u -- busybox taskset 1 spin 100
record alias -e armv8_pmuv3/cpu_cycles,period=200000/u -- busybox taskset 1 spin 100

# The ring fills several times between two timeouts, so only its wake-ups keep it from losing samples.
for cpu in 0 1; do
    busybox taskset $((cpu + 1)) spin 1500 &
    record attached-$cpu -e cpu-clock:u -m 512K -p $!
done

cp programs/spin before
cp programs/spin after
export state=/sys/devices/system/cpu/cpu1/online
cycle='busybox taskset 2 ./before 100; echo 0 >$state; echo 1 >$state; busybox sleep 0.3; busybox taskset 2 ./after 100'
record replugged -a -e cpu-clock -- sh -c "$cycle"
record replugged-named -C 1 -g -e cpu-clock -- sh -c "$cycle"
record replugged-command -e cpu-clock -- sh -c "$cycle"
echo 0 >$state
record plugged -a -g -e cpu-clock -- sh -c 'echo 1 >$state; busybox sleep 0.3; busybox taskset 2 ./after 100'

recorder=unspool-record-armhf
record narrow -e syscalls:sys_enter_close --filter 'fd >= 1015' -- counted

cp ./*.data ./*.log ./*.status /job
