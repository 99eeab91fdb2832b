# SPDX-License-Identifier: GPL-2.0
"""Prints C that compiles only if the netlink specification agrees with the headers."""
import re
import sys

import yaml

SIZES = {'u16': 2, 'u32': 4, 'u64': 8}
claimed = set()


def constant(*words):
    return '_'.join(words).replace('-', '_').upper()


def claim(expression, value):
    claimed.add(expression)
    print(f'_Static_assert({expression} == {value}, "the specification says {value}");')


def claim_sequence(prefix, names, first, count):
    for number, name in enumerate(names, first):
        claim(constant(prefix, name), number)
    claim(count, first + len(names))


def names_of(items):
    return [item if isinstance(item, str) else item['name'] for item in items]


def claim_struct(struct):
    c_type = 'struct smbrdma_' + struct['name']
    offset = 0
    for member in struct['members']:
        # The schema has no nested structures, so an address is spelt out.
        path = re.sub(r'^(local|peer)-(?=family|port|scope|addr)', r'\1.', member['name'])
        path = path.replace('-', '_')
        size = member.get('len') or SIZES[member['type']]
        claim(f'__builtin_offsetof({c_type}, {path})', offset)
        claim(f'sizeof((({c_type} *)0)->{path})', size)
        offset += size
    claim(f'sizeof({c_type})', offset)


def claim_ranges(settings):
    print('#define RANGE(id, name, unit, per_socket, least, most, preset) '
          'LEAST_##id = least, MOST_##id = most,')
    print('enum { SMBRDMA_SETTINGS(RANGE) };')
    for setting in settings:
        claim(constant('least', setting['name']), setting['checks']['min'])
        claim(constant('most', setting['name']), setting['checks']['max'])


def main(spec_path, header_path):
    with open(spec_path) as file:
        spec = yaml.safe_load(file)
    print('#include <linux/smbrdma.h>\n#include <linux/smbrdma_netlink.h>')
    claim('SMBRDMA_FAMILY_VERSION', spec['version'])
    claim(f'__builtin_strcmp(SMBRDMA_FAMILY_NAME, "{spec["name"]}")', 0)
    for group in names_of(spec['mcast-groups']['list']):
        claimed.add(constant('smbrdma-mcgrp', group))
        claim(f'__builtin_strcmp({constant("smbrdma-mcgrp", group)}, "{group}")', 0)
    claim_sequence('smbrdma-cmd', names_of(spec['operations']['list']), 1, '__SMBRDMA_CMD_MAX')

    for definition in spec['definitions']:
        name = definition['name']
        if definition['type'] == 'struct':
            claim_struct(definition)
        elif definition['type'] == 'flags':
            for bit, flag in enumerate(names_of(definition['entries'])):
                claim(constant('smbrdma', name, flag), 1 << bit)
        else:
            claim_sequence('smbrdma-' + name, names_of(definition['entries']),
                           definition.get('value-start', 0), constant('smbrdma-nr', name + 's'))
    for group in spec['attribute-sets']:
        name, attributes = group['name'], group['attributes']
        if 'name-prefix' in group:
            prefix, count = group['name-prefix'][:-1], constant('smbrdma-nr', name)
        else:
            prefix, count = 'smbrdma-a-' + name, constant('__smbrdma-a', name, 'max')
        claim_sequence(prefix, names_of(attributes), 1, count)
        if name == 'settings':
            claim_ranges(attributes)

    with open(header_path) as file:
        declared = re.findall(r'^(?:\t|#define )(SMBRDMA_(?:A|CMD|MCGRP)_\w+)', file.read(), re.M)
    for name in declared:
        if name not in claimed and not name.endswith('_MAX'):
            print(f'#error {name} is not in the specification')


main(*sys.argv[1:])
