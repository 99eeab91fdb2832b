# SPDX-License-Identifier: GPL-2.0
#
# The rates in build/bench.json that are compared with Linux's own transport, as
# an SVG chart of ratios. docs/performance.svg is a copy, for users, so the
# targets are left to table.jq.

def left: 330;
def unit: 130;
def pitch: 22;
def x: left + . * unit | round;

def bar($y):
	"<text x='\(left - 8)' y='\($y + 12)' text-anchor='end'>\(
		if .row == "gateway" then "Samba, relayed" elif .row == "hand_off" then "Samba"
		else "ksmbd" end): \(.work | rtrimstr(": rate"))</text>",
	"<rect x='\(left)' y='\($y)' width='\((.ratio | x) - left)' height='16' fill='#2a6fb0'/>",
	"<text x='\(([.ratio, 1] | max | x) + 6)' y='\($y + 12)'>\(.ratio * 100 | round / 100)</text>";

[.rows[] | select(.subject.name == ("drop-in", "both-ours", "gateway", "hand-off") and .unit == "ops/s")] as $rows
| (40 + ($rows | length) * pitch) as $bottom
| "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='\($bottom + 30)'",
	" font-family='sans-serif' font-size='13'>",
	"<rect width='100%' height='100%' fill='#fff'/>",
	"<text x='10' y='20' font-weight='bold'>Rate against cifs and ksmbd on Linux's transport",
	" (soft device \(.driver), clock: \(.clock))</text>",
	"<path d='M\(1 | x) 32V\($bottom)' stroke='#888' stroke-dasharray='3'/>",
	($rows | to_entries[] | .key as $index | .value | bar(40 + $index * pitch)),
	"<text x='\(1 | x)' y='\($bottom + 18)' text-anchor='middle'>",
	"dashed: as fast as Linux</text>",
	"</svg>"
