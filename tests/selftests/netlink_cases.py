# SPDX-License-Identifier: GPL-2.0
"""The cases of netlink_test.sh."""
import errno
import os
import re
import socket
import struct
import subprocess

from netlink_lib import (ADDRESS, CLONE_NEWNET, CLONE_NEWPID, CLONE_NEWUSER, HERE, NLA_F_NESTED,
                         SCHEMA, Family, attribute, become_nobody, connected, expect, id_of,
                         in_child, listening, run_cases, unshare)

DEVICE = os.environ['SMBRDMA_DEVICE']
TRANSPORT = {'rxe': 'roce', 'siw': 'iwarp'}[os.environ['SMBRDMA_DRIVER']]
IFINDEX = socket.if_nametoindex(os.environ['SMBRDMA_NETDEV'])
PORT = 7445
BAD_VALUE = (errno.EINVAL, errno.ERANGE)

nl = Family(SCHEMA if os.path.exists(SCHEMA) else '')
watcher = Family()
RANGES = {name: (spec['checks']['min'], spec['checks']['max'])
          for name, spec in nl.attr_sets['settings'].items()}
DEFAULTS = nl.do('settings-get', {})['defaults']
cases = []


def case(function):
    cases.append(function)


def watch(*groups):
    watcher.reopen()
    for group in groups:
        watcher.subscribe(group)


def beyond(least, most):
    """The last fits if it is cut to 32 bits."""
    values = (least - 1, most + 1, 2**64 - 1, 2**48 + least)
    return [value for value in values if value >= 0]


@case
def operations_match_the_specification():
    listing = subprocess.check_output(['genl', 'ctrl', 'get', 'name', 'smbrdma'], text=True)
    commands, groups = listing.split('multicast groups')
    expect({int(number, 16) for number in re.findall(r'ID-(0x\w+)', commands)},
           {operation.req_value for operation in nl.ops.values()})
    expect(set(re.findall(r'name: (\S+)', groups)), set(nl.mcast_groups))


@case
def ranges_match_the_specification():
    reply = nl.do('settings-get', {})
    expect({name: (reply['minimums'][name], reply['maximums'][name]) for name in reply['values']},
           RANGES)
    expect(reply['values'], DEFAULTS)


@case
def each_setting_takes_both_ends_of_its_range():
    for name, ends in RANGES.items():
        for value in ends:
            nl.do('settings-set', {'values': {name: value}})
            expect(nl.values(), {**DEFAULTS, name: value})
        nl.do('settings-reset', {'reset': [name]})
        expect(nl.values(), DEFAULTS)


@case
def each_setting_refuses_what_is_past_its_range():
    for name, (least, most) in RANGES.items():
        for value in beyond(least, most):
            code, message = nl.refusal('settings-set', {'values': {name: value}})
            assert code in BAD_VALUE, code
            for word in (name, value, least, most):
                assert re.search(rf'\b{word}\b', message), f'"{message}" lacks {word}'
    expect(nl.values(), DEFAULTS)


@case
def a_change_is_all_or_nothing():
    nl.do('settings-set', {'values': {'send-credits': 9}})
    nl.refusal('settings-set', {'values': {'receive-credits': 7, 'tos': 256},
                                'reset': ['send-credits']})
    nl.refusal('settings-set', {'values': {'receive-credits': 7}, 'reset': [len(RANGES) + 1]})
    nl.refusal('settings-reset', {'reset': ['send-credits', 0]})
    expect(nl.values(), {**DEFAULTS, 'send-credits': 9})
    nl.do('settings-set', {'values': {'tos': 8}, 'reset': ['send-credits']})
    expect(nl.values(), {**DEFAULTS, 'tos': 8})
    nl.do('settings-reset', {})
    expect(nl.values(), DEFAULTS)


@case
def malformed_attributes_are_refused():
    def values(payload):
        return attribute(1 | NLA_F_NESTED, payload)

    seven = struct.pack('Q', 7)
    requests = [('settings-set', values(attribute(1, seven[:4]))),
                ('settings-set', values(attribute(1, seven + seven))),
                ('settings-set', values(attribute(1, seven)[:8])),
                ('settings-set', values(attribute(0, seven))),
                ('settings-set', values(attribute(len(RANGES) + 1, seven))),
                ('settings-set', attribute(2 | NLA_F_NESTED, attribute(1, seven))),
                ('settings-set', attribute(99, seven)),
                ('settings-reset', values(attribute(1, seven))),
                ('settings-reset', attribute(5, b'\1')),
                ('settings-reset', attribute(5, b'\xff' * 4))]
    for operation in ('conn-get', 'conn-kill'):
        requests += [(operation, b''), (operation, attribute(1, seven[:4])),
                     (operation, attribute(1, seven) + attribute(99, seven))]
    ipv4 = struct.pack('HHI16x', socket.AF_INET, 445, 0)
    requests += [('endpoint-release', payload) for payload in (
        b'', attribute(2, ipv4), attribute(2, bytes(23)), attribute(2, bytes(28)),
        attribute(1, seven))]
    for operation, payload in requests:
        assert nl.raw(operation, payload) in BAD_VALUE, (operation, payload)
    expect(nl.values(), DEFAULTS)


@case
def unknown_connections_are_not_found():
    with listening(PORT) as listener, connected(listener) as (client, _):
        for number in (0, 2**32 + id_of(client), 2**64 - 1):
            for operation in ('conn-get', 'conn-kill'):
                expect(nl.refusal(operation, {'id': number})[0], errno.ENOENT)


def may_only_read(change_identity):
    def attempt():
        change_identity()
        nl.reopen()
        for name, ends in RANGES.items():
            for value in (*ends, *beyond(*ends)):
                expect(nl.refusal('settings-set', {'values': {name: value}})[0], errno.EPERM)
            expect(nl.refusal('settings-reset', {'reset': [name]})[0], errno.EPERM)
        expect(nl.refusal('conn-kill', {'id': number})[0], errno.EPERM)
        expect(nl.raw('endpoint-release', attribute(2, bytes(24))), errno.EPERM)
        expect(nl.values(), DEFAULTS)
        expect([device['name'] for device in nl.dump('device-get', {})], [DEVICE])
        for operation in ('listener-get', 'endpoint-get', 'conn-get', 'history-get'):
            nl.dump(operation, {})
        assert nl.do('stats-get', {})['version']

    with listening(PORT) as listener, connected(listener) as (client, _):
        number = id_of(client)
        in_child(attempt)
        expect(nl.do('conn-get', {'id': number})['info']['state'], 'established')


@case
def an_ordinary_user_may_only_read():
    may_only_read(become_nobody)


@case
def root_of_a_user_namespace_may_only_read():
    may_only_read(lambda: unshare(CLONE_NEWUSER | CLONE_NEWNET))


@case
def devices_and_listeners_are_described():
    [device] = nl.dump('device-get', {})
    expect((device['name'], device['capable']), (DEVICE, True))
    [port] = device['port']
    expect((port['number'], port['transport'], port['active'], port['ifindex']),
           (1, TRANSPORT, True, IFINDEX))
    with listening(PORT) as sock, connected(sock):
        [listener], [endpoint] = nl.dump('listener-get', {}), nl.dump('endpoint-get', {})
    expect((listener['pid'], listener['owner'], listener['backlog'], listener['requests']),
           (os.getpid(), 'python3', 64, 1))
    address = {'family': socket.AF_INET, 'port': PORT, 'scope': 0,
               'addr': socket.inet_aton(ADDRESS) + bytes(12)}
    expect(listener['address'], address)
    expect(endpoint, {'listener': listener['id'], 'address': address, 'ifindex': IFINDEX,
                      'device': DEVICE, 'transport': TRANSPORT, 'error': 0})


@case
def connections_are_described_and_totalled():
    before = nl.do('stats-get', {})
    with listening(PORT) as listener, connected(listener) as (client, server):
        client.sendall(b'\0\0\0\5hello')
        expect(server.recv(9), b'\0\0\0\5hello')
        conn = nl.do('conn-get', {'id': id_of(server)})
        info = conn['info']
        expect((info['id'], info['role'], info['transport'], info['local-port'], conn['pid']),
               (conn['id'], 'acceptor', TRANSPORT, PORT, os.getpid()))
        expect(info['device'].rstrip(b'\0').decode(), DEVICE)
        expect(conn['listener'], nl.dump('listener-get', {})[0]['id'])
        expect(conn['counters']['bytes-received'], 5)
    after = nl.do('stats-get', {})
    expect(after['established'] - before['established'], 2)
    expect(after['requests'] - before['requests'], 1)
    expect(after['counters']['bytes-sent'] - before['counters']['bytes-sent'], 5)


@case
def settings_have_events():
    watch('settings')
    nl.refusal('settings-set', {'values': {'tos': 256}})
    nl.do('settings-set', {'values': {'tos': 32}})
    expect(watcher.await_event('settings-ntf')['values']['tos'], 32)
    nl.do('settings-reset', {})
    expect(watcher.await_event('settings-ntf')['values']['tos'], 0)


@case
def listeners_and_connections_have_events():
    watch('listeners', 'connections')
    with listening(PORT) as listener, connected(listener) as (client, server):
        listener_id = watcher.await_event('listener-add-ntf')['id']
        expect(watcher.await_event('endpoint-add-ntf')['listener'], listener_id)
        reasons = {id_of(client): 'killed', id_of(server): 'peer-close'}
        nl.do('conn-kill', {'id': id_of(client)})
        for number, reason in reasons.items():
            def is_it(conn, wanted=number):
                return conn['id'] == wanted

            watcher.await_event('conn-add-ntf', is_it)
            ended = watcher.await_event('conn-del-ntf', is_it)
            expect(ended['info']['reason'], reason)
    expect(watcher.await_event('endpoint-del-ntf')['listener'], listener_id)
    expect(watcher.await_event('listener-del-ntf')['id'], listener_id)
    history = {conn['id']: conn['info']['reason'] for conn in nl.dump('history-get', {})}
    expect({number: history.get(number) for number in reasons}, reasons)
    assert 'killed' in [end['reason'] for end in nl.do('stats-get', {})['end']]


@case
def a_network_namespace_sees_only_its_own():
    def look():
        unshare(CLONE_NEWNET)
        nl.reopen()
        for operation in ('listener-get', 'endpoint-get', 'conn-get', 'history-get'):
            expect(nl.dump(operation, {}), [])
        for operation in ('conn-get', 'conn-kill'):
            expect(nl.refusal(operation, {'id': number})[0], errno.ENOENT)
        stats = nl.do('stats-get', {})
        expect((stats['connections'], stats['requests']), (0, 0))
        assert 'ifindex' not in nl.dump('device-get', {})[0]['port'][0]

        # A socket made before unshare() still speaks for the first namespace.
        nl.subscribe('connections')
        nl.subscribe('settings')
        outside.do('conn-kill', {'id': number})
        watcher.await_event('conn-del-ntf', lambda conn: conn['id'] == number)
        outside.do('settings-set', {'values': {'tos': 4}})
        nl.await_event('settings-ntf')
        expect(nl.async_msg_queue, [])

    outside = Family()
    watch('connections')
    with listening(PORT) as listener, connected(listener) as (client, _):
        number = id_of(client)
        in_child(look)


@case
def a_pid_namespace_hides_owners():
    def look():
        nl.reopen()
        expect(nl.dump('listener-get', {})[0]['pid'], 0)

    with listening(PORT):
        in_child(lambda: (unshare(CLONE_NEWPID), in_child(look)))


@case
def devices_have_events():
    def shell(command):
        subprocess.check_call(['bash', '-c', f'source {HERE}/lib.sh; {command}'])

    watch('devices')
    shell('rdma dev set "$SMBRDMA_DEVICE" name renamed')
    try:
        watcher.await_event('device-change-ntf', lambda device: device['name'] == 'renamed')
    finally:
        shell('rdma dev set renamed name "$SMBRDMA_DEVICE"')
    shell('soft_device_del && soft_device_add')
    for name in ('device-del-ntf', 'device-add-ntf'):
        expect(watcher.await_event(name)['name'], DEVICE)


run_cases(cases, after_each=lambda: nl.do('settings-reset', {}))
