#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Usage: lint-python.sh FILE...
# Debian 12 has no ruff. It is taken from PATH, or put in the cache by
# micromamba; a machine with neither gets the part of it that is pyflakes.
set -euo pipefail

PATH+=:$CACHE/ruff/bin
if ! type -p ruff >/dev/null && type -p micromamba >/dev/null; then
	micromamba create -qy -p "$CACHE/ruff" -c conda-forge ruff
fi
if type -p ruff >/dev/null; then
	exec ruff check --quiet --no-cache "$@"
fi
echo 'There is no ruff; checking Python with pyflakes alone' >&2
mk/packages.sh pyflakes3
pyflakes3 "$@"
