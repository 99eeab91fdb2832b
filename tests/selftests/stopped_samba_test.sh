#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Samba stops while many relayed mounts write more than the machine has memory for.
# runs-on: 6.12/rxe
# needs: adapters-KERNEL
# timeout: 900
source "$(dirname "$0")/lib/interop.sh"
source "$SELFTESTS/lib/memory.sh"

MOUNTS=200
LEFT_MIB=300

# write_while_stopped PID...: stops those processes, one for each mount, and writes 4 MiB to each.
#
# The clients write from one buffer and past the cache, so they take no memory. Each smbd needs
# room for a whole WRITE and the share is in memory too, so they are continued a few at a time.
write_while_stopped()
{
	python3 -IS - "$SCRATCH" "$@" <<-'EOF'
		import glob, mmap, os, queue, signal, sys, threading, time
		SIZE, STOPPED_SECONDS, AT_ONCE = 4 << 20, 20, 4
		scratch, servers = sys.argv[1], [int(pid) for pid in sys.argv[2:]]
		files = [os.open(f'{mount}/{i}', os.O_WRONLY | os.O_CREAT | os.O_DIRECT)
		         for i, mount in enumerate(glob.glob(f'{scratch}/mount.*'))]
		source = mmap.mmap(-1, SIZE + mmap.PAGESIZE * len(files))
		source.write(os.urandom(len(source)))
		finished = queue.Queue()

		def data(i):
		    return memoryview(source)[mmap.PAGESIZE * i:][:SIZE]

		def write(i):
		    finished.put((i, os.write(files[i], data(i))))

		def available_mib():
		    words = open('/proc/meminfo').read().split()
		    return int(words[words.index('MemAvailable:') + 1]) >> 10

		assert len(servers) == len(files)
		for pid in servers:
		    os.kill(pid, signal.SIGSTOP)
		for i in range(len(files)):
		    threading.Thread(target=write, args=(i,), daemon=True).start()
		levels = [time.sleep(0.5) or available_mib() for _ in range(2 * STOPPED_SECONDS)]
		print(f'{min(levels)} MiB stayed available', flush=True)
		assert finished.empty()
		os.system(f'smbdirectctl status --json >{scratch}/stalled.json')

		for turn in range(len(files) + AT_ONCE):
		    if turn >= AT_ONCE:
		        i, written = finished.get(timeout=120)
		        with open(f'{scratch}/share/{i}', 'r+b') as file:
		            assert written == SIZE and file.read() == data(i).tobytes(), i
		            file.truncate(0)
		    if turn < len(servers):
		        os.kill(servers[turn], signal.SIGCONT)
	EOF
}

oom_kills()
{
	awk '$1 == "oom_kill" { print $2 }' /proc/vmstat
}

listener_number()
{
	jq -e ".daemon.listeners[0] | $1"
}

every_write_arrives()
{
	local servers i

	samba_start
	gateway_start
	for ((i = 0; i < MOUNTS; i++)); do
		smb_mount rdma,echo_interval=600
	done
	mapfile -t servers < <(smbstatus -s "$SAMBA_CONF" --json | jq -r '.sessions[].server_id.pid')
	defer kill -CONT -- "-$SAMBA_PID"
	(($(available_mib) > LEFT_MIB)) || fail "the mounts leave only $(available_mib) MiB"
	leave_memory $LEFT_MIB
	# The last smbd is continued minutes after its writer began to wait.
	defer sysctl -q "kernel.hung_task_timeout_secs=$(</proc/sys/kernel/hung_task_timeout_secs)"
	sysctl -q kernel.hung_task_timeout_secs=600

	write_while_stopped "${servers[@]}"
	(($(listener_number '.counters["placed-writes"]' <"$SCRATCH/stalled.json") >= MOUNTS)) ||
		fail 'not every WRITE reached the relay while Samba was stopped'
	echo "the relay held $(($(listener_number .memory <"$SCRATCH/stalled.json") >> 20)) MiB"
	expect_eq "$(oom_kills)" 0 'the OOM kills'
	expect_eq "$(smbdirectctl status --json | listener_number .connections)" $MOUNTS 'the connections'
	expect_no_reconnects
}

require_adapters
require_commands python3
make_share
use_module cifs ours
run_cases every_write_arrives
