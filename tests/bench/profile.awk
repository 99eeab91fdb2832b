# SPDX-License-Identifier: GPL-2.0
#
# Reads /proc/kallsyms, then "perf script -F comm,ip,sym,dso", and prints the
# shares of the busy time by module or program, by task and by function. The
# variable "tasks" keeps only those whose names start with it.

function show(title, samples, key, sort)
{
	print title
	fflush()
	sort = "sort -rn"
	for (key in samples)
		if (samples[key] >= busy / 1000)
			printf "%6.1f%% %6d  %s\n", 100 * samples[key] / busy, samples[key], key | sort
	close(sort)
}

FNR == NR {
	if (NF == 4)
		module[$3] = $4
	next
}

$(NF - 1) !~ /safe_halt|default_idle/ && substr($1, 1, length(tasks)) == tasks {
	owner = $NF
	gsub(/^\(|.*\/|\)$/, "", owner)
	if (owner ~ /kernel/)
		owner = $(NF - 1) in module ? module[$(NF - 1)] : "[kernel]"
	sub(/\/.*/, "", $1)
	# A worker born during the recording still has its parent's name.
	sub(/^kthreadd$/, "kworker", $1)
	by_owner[owner]++
	by_task[$1]++
	by_function[owner " " $(NF - 1)]++
	busy++
}

END {
	show("By module or program", by_owner)
	show("By task", by_task)
	show("By function", by_function)
}
