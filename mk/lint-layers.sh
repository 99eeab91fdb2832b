#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: lint-layers.sh 'LAYER...' OBJECT_DIR SOURCE...
# Fails if a source includes a header, or its object uses a symbol, of a layer
# that is not its own or below it. A layer is a folder or a file. The lowest
# comes first, and layers that a comma joins are level and may not use each
# other. A folder's internal.h, and each header that includes it, is private to
# that folder. With an empty OBJECT_DIR, only includes are checked.
set -euo pipefail

layers=$1
objects=$2
shift 2

# Headers that are not found are the system's, or generated.
list_includes()
{
	local source=$1 name folder

	sed -nE 's/^#\s*include\s+"(.*)".*/\1/p' "$source" | while read -r name; do
		for folder in "${source%/*}" "${source%%/*}" .; do
			[[ -f $folder/$name ]] || continue
			echo "includes $source $(realpath -s --relative-to=. "$folder/$name")"
			break
		done
	done
}

list_symbols()
{
	nm --extern-only --format=posix "$objects/${1%.c}.o" |
		awk -v source="$1" '{ print ($2 == "U" ? "uses" : "defines"), source, $1 }'
}

for source; do
	echo "source $source"
	list_includes "$source"
	[[ -z $objects || $source != *.c ]] || list_symbols "$source"
done | awk -v layers="$layers" '
	function layer_of(path) {
		while (path != "" && !(path in level))
			sub(/\/?[^\/]*$/, "", path)
		return path
	}
	function complain(source, text) {
		print source ": error: " text >"/dev/stderr"
		failed = 1
	}
	function check(source, target, what,    from, to) {
		from = layer_of(source)
		to = layer_of(target)
		if (from != "" && to != from && (to == "" || level[to] >= level[from]))
			complain(source, what ", which is not below " from)
	}
	function is_private(header,    names, name) {
		if (header ~ /\/internal\.h$/)
			return 1
		if (visited[header]++)
			return 0
		split(included[header], names)
		for (name in names)
			if (layer_of(names[name]) == layer_of(header) && is_private(names[name]))
				return 1
		return 0
	}
	BEGIN {
		for (i = split(layers, rows); i > 0; i--)
			for (j = split(rows[i], row, ","); j > 0; j--)
				level[row[j]] = i
	}
	$1 == "source" && layer_of($2) == "" { complain($2, "is in no layer") }
	$1 == "defines" { definer[$3] = $2 }
	$1 == "includes" { included[$2] = included[$2] " " $3 }
	$1 == "includes" || $1 == "uses" { edges[++count] = $0 }
	END {
		for (i = 1; i <= count; i++) {
			$0 = edges[i]
			split("", visited)
			if ($1 == "uses" && $3 in definer)
				check($2, definer[$3], "uses " $3 " of " definer[$3])
			else if ($1 == "includes" && layer_of($2) != layer_of($3) && is_private($3))
				complain($2, "includes " $3 ", which is private to " layer_of($3))
			else if ($1 == "includes")
				check($2, $3, "includes " $3)
		}
		exit failed
	}'
