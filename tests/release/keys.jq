# SPDX-License-Identifier: GPL-2.0
#
# Prints "SOURCE PATH TYPE" for every key in files named SOURCE.json. An event's name joins its
# source, and a trace entry's phase its path. Null stands for "does not apply", so it counts as
# a type only where a key has no other.

def keys_at($path):
	[$path, type],
	if type == "object" then
		keys_unsorted[] as $key | .[$key] | keys_at($path + "." + $key)
	elif type == "array" then
		.[] | keys_at($path + "[" + (objects.ph // "") + "]")
	else
		empty
	end;

reduce (
	inputs |
	(input_filename | rtrimstr(".json")) as $source |
	keys_at($source + ((objects.event | strings | ":" + .) // "") + " $"),
	# Scripts name the checks in --skip, and look for them in the findings.
	(select($source == "doctor") | .[] | ["doctor check", .check])
) as [$path, $type] ({}; .[$path][$type] = true) |
keys_unsorted[] as $path |
.[$path] | keys | (if length > 1 then . - ["null"] else . end)[] | $path + " " + .
