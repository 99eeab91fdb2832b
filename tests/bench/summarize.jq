# SPDX-License-Identifier: GPL-2.0
#
# Turns the records that lib.sh wrote into build/bench.json.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

def side($records; $row; $name):
	[$records[] | select(.row == $row.row and .work == $row.work and .side == $name) | .value]
	| if length == 0 then error("no samples of \($row.work) on \($name)") else . end
	| { name: $name, median: median, min: min, max: max, samples: . };

def verdict:
	if .target == "" then .target = null | .met = null
	else (.target[2:] | tonumber) as $limit
		| .met = if .target[:2] == ">=" then .ratio >= $limit else .ratio <= $limit end
	end;

. as $records
| {
	clock: $clock,
	driver: $driver,
	kernel: $kernel,
	accelerator: (if $clock == "wall" then $accelerator else "tcg" end),
	rows: map(select(has("subject"))
		| .subject = side($records; .; .subject)
		| .baseline = side($records; .; .baseline)
		| .ratio = .subject.median / .baseline.median
		| verdict)
}
