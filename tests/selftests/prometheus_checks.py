#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Checks the shipped dashboard and alert rules against a running Prometheus.

Usage: prometheus_checks.py PROMETHEUS_URL dashboard FILE
       prometheus_checks.py PROMETHEUS_URL rules
"""

import json
import math
import re
import sys
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

PATIENCE_SECONDS = 60
# What Grafana would put in their place.
VARIABLES = {"$instance": ".+", "$__rate_interval": "5m"}


def api(path: str, parameters: dict[str, str] | None = None) -> Any:
    url = f"{sys.argv[1]}/api/v1/{path}?{urllib.parse.urlencode(parameters or {})}"
    try:
        with urllib.request.urlopen(url, timeout=PATIENCE_SECONDS) as reply:
            return json.load(reply)["data"]
    except urllib.error.HTTPError as error:
        sys.exit(f"{path} {parameters}: {error.read().decode()}")


def series_with_data(query: str) -> list[dict[str, str]]:
    """The labels of each series that has a number; a quantile of nothing is NaN."""
    result = api("query", {"query": query})["result"]
    return [one["metric"] for one in result if math.isfinite(float(one["value"][1]))]


def dashboard_faults(path: str) -> Iterator[str]:
    dashboard = json.loads(Path(path).read_text())
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            metric, label = re.findall(r"label_values\((\w+), (\w+)\)", variable["query"])[0]
            if not api(f"label/{label}/values", {"match[]": metric}):
                yield f"no values for the variable {variable['name']}"
    panels = [panel for panel in dashboard["panels"] if panel["type"] != "row"]
    if not panels or any(panel.get("panels") for panel in dashboard["panels"]):
        yield "the panels must be at the top level, in rows that are not collapsed"
    for panel in panels:
        for target in panel["targets"]:
            query = target["expr"]
            for name, value in VARIABLES.items():
                query = query.replace(name, value)
            series = series_with_data(query)
            if not series:
                yield f"{panel['title']}: no data for {query}"
            for label in re.findall(r"{{(\w+)}}", target["legendFormat"]):
                if any(label not in labels for labels in series):
                    yield f"{panel['title']}: no label {label} in the result of {query}"


def selectors(query: str) -> Iterator[str]:
    """Each of our metrics in the query, once for every label value that it asks for."""
    for name, matchers in re.findall(r"(smbdirect_\w+)(?:{([^}]*)})?", query):
        yield name
        for label, values in re.findall(r'(\w+)=~?"([^"]*)"', matchers):
            for value in values.split("|"):
                yield f'{name}{{{label}="{value}"}}'


def rule_faults() -> Iterator[str]:
    rules = [rule for group in api("rules")["groups"] for rule in group["rules"]]
    if not rules:
        yield "no rules are loaded"
    for rule in rules:
        if rule["health"] != "ok":
            yield f"{rule['name']}: its health is {rule['health']}: {rule.get('lastError')}"
        for selector in selectors(rule["query"]):
            if not series_with_data(selector):
                yield f"{rule['name']}: no data for {selector}"


def main() -> None:
    checks: dict[str, Callable[..., Iterator[str]]] = {
        "dashboard": dashboard_faults,
        "rules": rule_faults,
    }
    # A rate needs two scrapes, and a rule has no health before its first evaluation.
    deadline = time.monotonic() + PATIENCE_SECONDS
    while faults := list(checks[sys.argv[2]](*sys.argv[3:])):
        if time.monotonic() > deadline:
            sys.exit("\n".join(faults))
        time.sleep(1)


if __name__ == "__main__":
    main()
