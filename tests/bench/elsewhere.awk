# SPDX-License-Identifier: GPL-2.0
#
# Reads /proc/kallsyms, then "perf script -F comm,ip,sym" with call graphs. Prints how many
# samples have smbrdma on their stack in a task other than smbd's and the daemon's, and how
# many are not idle.

function finish()
{
	if (task != "" && !idle) {
		busy++
		elsewhere += in_module && task !~ /^smbd/
	}
	task = ""
	frames = idle = in_module = 0
}

FNR == NR {
	if ($4 == "[smbrdma]")
		ours[$1] = $3
	else if ($3 !~ /^__pfx/)
		theirs[$3] = 1
	next
}

FNR == 1 {
	# A name that the kernel also has could be either's.
	for (address in ours)
		if (!(ours[address] in theirs))
			module[ours[address]] = 1
}

NF == 0 { finish(); next }
!/^\t/ { task = $1; next }

{
	idle = idle || (!frames++ && $2 ~ /safe_halt|default_idle/)
	in_module = in_module || $2 in module
}

END {
	finish()
	print elsewhere + 0, busy + 0
}
