# SPDX-License-Identifier: GPL-2.0
"""Prints what this tree declares for one interface, a fact a line. Run it from the top.

Usage: declarations.py uapi|netlink|kernel-api|tracepoint-arguments
"""
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

CLANG = [os.environ.get('CLANG', 'clang'), '-std=gnu11', '-Iuapi', '-x', 'c']
UAPI = '#include <linux/smbrdma.h>\n#include <linux/smbrdma_netlink.h>\n'
# These values change with every addition, so they are not recorded.
MOVING = re.compile(r'SMBRDMA_(RELEASE|NR_\w+|(A_\w+|CMD)_MAX)')
# The one structure whose length is passed with it, so that it can grow.
GROWING = {'smbrdma_info'}
# Kernel types are compared by name, so the kernel's own headers are not needed.
KERNEL_TYPES = '''
typedef int bool, gfp_t, size_t, ssize_t, u8, u16, u32, u64, s32, s64;
struct sockaddr;
struct sockaddr_storage;
struct iov_iter;
'''
TRACEPOINTS_AS_FUNCTIONS = '''
#define TRACE_DEFINE_ENUM(value)
#define DECLARE_EVENT_CLASS(...)
#define TP_PROTO(...) (__VA_ARGS__)
#define TRACE_EVENT(name, proto, ...) void name proto;
#define DEFINE_EVENT(class, name, proto, ...) void name proto;
'''


def clang(source, *options, check=True):
    return subprocess.run([*CLANG, *options, '-'], input=source, stdout=subprocess.PIPE,
                          text=True, check=check).stdout


def declared(source, kind):
    """An addition may use a kernel type that is unknown here; clang says so and reads on."""
    tree = clang(source, '-fsyntax-only', '-ferror-limit=0', '-Xclang', '-ast-dump=json',
                 check=False)
    return [node for node in json.loads(tree)['inner'] if node['kind'] == kind]


def members(node, kind):
    return [inner for inner in node.get('inner', []) if inner['kind'] == kind and 'name' in inner]


def is_ours(node):
    return node.get('name', '').startswith('smbrdma_')


def type_of(node):
    return node['type']['qualType']


def macros(source):
    pattern = r'^#define ((?:\w+_)?SMBRDMA\w*) (.+)$'
    found = re.findall(pattern, clang(source, '-E', '-dM'), re.M)
    return {name: body for name, body in sorted(found) if not name.startswith('_')}


def without_includes(path):
    return re.sub(r'^#\s*include.*', '', Path(path).read_text(), flags=re.M)


def run(prelude, statements):
    """Values come from the compiler, so that it does not matter how a header spells them."""
    source = ('#include <errno.h>\n#include <stddef.h>\n#include <stdio.h>\n' + prelude +
              'int main(void) {\n' + '\n'.join(statements) + '\n}\n')
    with tempfile.TemporaryDirectory() as directory:
        clang(source, '-o', directory + '/facts')
        subprocess.run(directory + '/facts', check=True)


def say_number(label, expression):
    form = '%#llx' if '_IOC_' in label else '%lld'
    return f'printf("{label} {form}\\n", (long long)({expression}));'


def say_constants():
    bodies = macros(UAPI)
    for enum in declared(UAPI, 'EnumDecl'):
        bodies.update((item['name'], '') for item in members(enum, 'EnumConstantDecl'))
    for name, body in bodies.items():
        if name.startswith('_') or MOVING.fullmatch(name):
            continue
        if body.startswith('"'):
            yield f'printf("{name} %s\\n", {name});'
        else:
            yield say_number(name, name)


def say_layouts():
    for record in filter(is_ours, declared(UAPI, 'RecordDecl')):
        struct = f'{record["tagUsed"]} {record["name"]}'
        if record['name'] not in GROWING:
            yield say_number(f'{struct} size', f'sizeof({struct})')
        for field in members(record, 'FieldDecl'):
            yield say_number(f'{struct}.{field["name"]} {type_of(field)} at',
                             f'offsetof({struct}, {field["name"]})')


def say_names():
    """The lists of smbrdma_names.h, whose strings are also the values in JSON and metrics."""
    columns = {
        'SETTINGS': ('unit, per_socket, ...', '" " #unit " per-socket=" #per_socket'),
        'REASONS': ('error, ...', '" " #error'),
    }
    for table in sorted(re.findall(r'^#define SMBRDMA_(\w+)\(X\)', clang(UAPI, '-E', '-dM'), re.M)):
        parameters, text = columns.get(table, ('...', ''))
        yield (f'#define SAY(id, name, {parameters}) puts("SMBRDMA_{table} " #id " " name {text});'
               f'\nSMBRDMA_{table}(SAY)\n#undef SAY')


def uapi():
    run(UAPI, [*say_constants(), *say_layouts(), *say_names()])


def netlink():
    spec = yaml.safe_load(Path('uapi/smbrdma.yaml').read_text())
    for group in spec['attribute-sets']:
        for item in group['attributes']:
            for key in ('type', 'nested-attributes', 'struct', 'enum', 'multi-attr'):
                if key in item:
                    print('attribute', group['name'], item['name'], key, item[key])
    for operation in spec['operations']['list']:
        label = 'operation ' + operation['name']
        for key in ('attribute-set', 'notify', 'mcgrp'):
            if key in operation:
                print(label, key, operation[key])
        print(label, 'flags', ','.join(operation.get('flags', ['none'])))
        for mode in ('do', 'dump'):
            for direction, message in (operation.get(mode) or {}).items():
                for attribute in message.get('attributes', []):
                    print(label, mode, direction, attribute)


def print_functions(source):
    for function in filter(is_ours, declared(source, 'FunctionDecl')):
        print(function['name'], type_of(function))


def kernel_api():
    """Modules are compiled against the header that they run with, so offsets may move."""
    source = UAPI + KERNEL_TYPES + without_includes('kmod/include/net/smbrdma.h')
    public = {record.get('name') for record in declared(UAPI, 'RecordDecl')}
    print_functions(source)
    for record in filter(is_ours, declared(source, 'RecordDecl')):
        for field in members(record, 'FieldDecl') if record['name'] not in public else []:
            print(f'{record["tagUsed"]} {record["name"]}.{field["name"]}',
                  re.sub(r'\[\d+\]', '[]', type_of(field)))
    for name in sorted(macros(source).keys() - macros(UAPI).keys()):
        print('macro', name)


def tracepoint_arguments():
    for path in Path('kmod').rglob('*.h'):
        if '#define TRACE_SYSTEM smbrdma' in path.read_text():
            print_functions(UAPI + KERNEL_TYPES + TRACEPOINTS_AS_FUNCTIONS + without_includes(path))


INTERFACES = {'uapi': uapi, 'netlink': netlink, 'kernel-api': kernel_api,
              'tracepoint-arguments': tracepoint_arguments}

if len(sys.argv) != 2 or sys.argv[1] not in INTERFACES:
    sys.exit(__doc__)
INTERFACES[sys.argv[1]]()
