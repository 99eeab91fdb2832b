# SPDX-License-Identifier: GPL-2.0
#
# build/bench.json as tab-separated columns.

def figure: if . >= 100 then round else . * 100 | round / 100 end;
def side: "\(.name) \(.median | figure) (\(.min | figure)-\(.max | figure))";

["WORK", "UNIT", "MEASURED", "AGAINST", "RATIO", "TARGET", ""],
(.rows[] | [.work, .unit, (.subject | side), (.baseline | side), (.ratio * 1000 | round / 1000),
	.target // "-", (if .met == null then "" elif .met then "met" else "MISSED" end)])
| @tsv
