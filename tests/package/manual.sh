# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# manual_block HEADING NUMBER [PAGE]
# That code block of the section whose heading starts so, by default on the Samba page.
manual_block()
{
	awk -v heading="## $1" -v number="$2" '
		/^## / { inside = index($0, heading) == 1 }
		inside && /^ *```/ { fences++; indent = index($0, "`"); next }
		inside && fences == 2 * number - 1 { print substr($0, indent); found = 1 }
		END { if (!found) print "false # no such block in the manual"; exit !found }
	' "${3:-docs/samba.md}"
}
