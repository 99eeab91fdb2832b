#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: header.sh SOURCE KEY [DEFAULT]
# Prints the values of the "KEY: value" comment lines near the top of a test.
set -euo pipefail

value=$(sed -nE "1,40{s, *\*/\$,,; s,^(#|//|/\*| \*) $2: *,,p}" "$1")
echo "${value:-${3:-}}"
