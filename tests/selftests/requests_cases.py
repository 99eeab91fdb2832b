# SPDX-License-Identifier: GPL-2.0
"""The cases of requests_test.sh."""
import contextlib
import itertools
import json
import os
import signal
import socket
import struct
import subprocess
import time

from netlink_lib import (IPPROTO_SMBRDMA, PATIENCE, Family, expect, id_of, listening, new_socket,
                         run_cases)

SESSION_SETUP, CREATE, CLOSE, READ, WRITE = 1, 5, 6, 8, 9
LOCK, CANCEL, ECHO, NOTIFY = 10, 12, 13, 15
PENDING, MORE_PROCESSING, NOT_FOUND, CANCELLED = 0x103, 0xc0000016, 0xc0000034, 0xc0000120
ENCRYPTED, COMPRESSED = b'\xfdSMB' + bytes(120), b'\xfcSMB' + bytes(120)
RECEIVE_CREDITS, MAX_SEND_SIZE = 1, 3
MOST_FOLLOWED = 8192

nl = Family()
ports = itertools.count(7500)
cases = []


def case(function):
    cases.append(function)


def element(command, number, body=bytes(8), flags=0, status=0):
    return struct.pack('<4sHHIHHIIQ32x', b'\xfeSMB', 64, 1, status, command, 1, flags, 0,
                       number) + body


def reply(command, number, status=0, body=bytes(8)):
    return element(command, number, body, 3 if status == PENDING else 1, status)


def io(command, number, length):
    data = bytes(length if command == WRITE else 0)
    return element(command, number, struct.pack('<4xI40x', length) + data)


def lock(number, flags):
    return element(LOCK, number, struct.pack('<40xI4x', flags))


def compound(elements):
    linked = [one[:20] + struct.pack('<I', len(one)) + one[24:] for one in elements[:-1]]
    return b''.join(linked + elements[-1:])


def frame(elements):
    message = compound(list(elements))
    return struct.pack('>I', len(message)) + message


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, 'gave up waiting'
        time.sleep(0.02)


class Pair:
    def __init__(self, client, server):
        self.client, self.server = client, server
        self.ids = id_of(client), id_of(server)

    @staticmethod
    def carry(sender, receiver, elements):
        data = frame(elements)
        sender.sendall(data)
        expect(receiver.recv(len(data), socket.MSG_WAITALL), data)

    def ask(self, *elements):
        self.carry(self.client, self.server, elements)

    def answer(self, *elements):
        self.carry(self.server, self.client, elements)

    def ends(self):
        conns = [nl.do('conn-get', {'id': number}) for number in self.ids]
        return [{**conn, **conn['counters']} for conn in conns]

    def expect(self, **wanted):
        """On both ends. The server's last reply ends only with the completion of its Send."""
        until(lambda: not self.ends()[1]['unacknowledged-nsec'] and
              self.ends()[1]['pending'] <= wanted.get('pending', MOST_FOLLOWED) and
              self.ends()[1]['waiting'] <= wanted.get('waiting', MOST_FOLLOWED))
        for end in self.ends():
            expect({key: end[key.replace('_', '-')] for key in wanted}, wanted)


@contextlib.contextmanager
def paired(option=MAX_SEND_SIZE, value=8136):
    with listening(next(ports)) as listener, new_socket() as client:
        client.setsockopt(IPPROTO_SMBRDMA, option, value)
        client.connect(listener.getsockname())
        with listener.accept()[0] as server:
            yield Pair(client, server)


def ctl(*words):
    return subprocess.check_output(['smbdirectctl', *map(str, words)], text=True)


@contextlib.contextmanager
def traced(*options):
    """Yields a list, which afterwards has the tool's lines."""
    with subprocess.Popen(['smbrdma-ops', '--json', *map(str, options)], text=True,
                          stdout=subprocess.PIPE) as tool:
        lines = [json.loads(tool.stdout.readline())]
        try:
            yield lines, lambda: json.loads(tool.stdout.readline())
        finally:
            tool.send_signal(signal.SIGINT)
        lines += map(json.loads, tool.stdout)
    expect(tool.returncode, 0)
    expect(sum(lines[-1]['lost'].values()), 0)


@case
def a_request_is_pending_until_its_final_reply():
    with paired() as pair:
        pair.ask(io(READ, 7, 4096))
        pair.ask(element(ECHO, 8))
        pair.answer(reply(READ, 7, PENDING))
        time.sleep(0.2)
        pair.expect(pending=2, waiting=0, timed=0)
        for conn in json.loads(ctl('conn', 'list', '--json')):
            expect((conn['pending-requests'], conn['oldest-command']), (2, 'read'))
            assert 200 <= conn['oldest-pending'] <= conn['age'], conn
        client, server = (end['oldest'] for end in pair.ends())
        expect((client['message-id'], client['bytes'], client['flags']), (7, 4096, {'interim'}))
        expect((server['server-nsec'], server['flags']), (server['nsec'], {'interim', 'served'}))
        expect(nl.do('stats-get', {})['pending'], 4)
        pair.answer(reply(READ, 7))
        pair.answer(reply(ECHO, 8), reply(ECHO, 8), reply(ECHO, 2**64 - 1))
        pair.expect(pending=0, timed=2, smb_requests=2, smb_errors=0)


@case
def requests_that_wait_by_design_are_not_pending():
    with paired() as pair:
        pair.ask(element(NOTIFY, 1))
        pair.ask(lock(2, 0x2), lock(3, 0x12), lock(4, 0x4))
        pair.expect(pending=2, waiting=2)
        pair.ask(element(CANCEL, 1))
        pair.answer(reply(NOTIFY, 1, CANCELLED), *(reply(LOCK, number) for number in (4, 3, 2)))
        pair.expect(pending=0, waiting=0, timed=2, smb_requests=5, smb_errors=0,
                    untracked_requests=0)


@case
def compounds_count_by_element_across_fragments():
    with paired(MAX_SEND_SIZE, 128) as pair:
        pair.ask(element(CREATE, 1, bytes(64)), io(WRITE, 2, 1000), element(CLOSE, 3),
                 element(SESSION_SETUP, 4))
        pair.expect(pending=4)
        pair.answer(reply(CREATE, 1, NOT_FOUND), reply(WRITE, 2, NOT_FOUND, bytes(9000)))
        pair.answer(reply(CLOSE, 3), reply(SESSION_SETUP, 4, MORE_PROCESSING))
        pair.expect(pending=0, timed=4, smb_requests=4, smb_errors=2)


@case
def opaque_and_foreign_messages_are_not_guessed_at():
    with paired() as pair:
        for message in (b'x', b'\xfeSMB', b'\xffSMB' + bytes(99), reply(READ, 1)):
            pair.ask(message)
        pair.answer(element(READ, 1))
        pair.expect(smb_requests=0, opaque_messages=0)
        pair.ask(element(ECHO, 1))
        pair.ask(ENCRYPTED)
        pair.answer(ENCRYPTED)
        pair.expect(pending=1, opaque_messages=2, untracked_requests=0)
        for number, hidden in enumerate((ENCRYPTED, COMPRESSED), 2):
            pair.ask(element(ECHO, number))
            pair.answer(hidden)
            pair.expect(pending=0, timed=0, untracked_requests=number)


@case
def a_dump_has_each_request_once_and_oldest_first():
    with paired() as pair:
        pair.ask(*(element(ECHO, number) for number in range(300)))
        listed = [(one['conn'], one['message-id']) for one in nl.dump('request-get', {})]
        expect(listed, list(itertools.product(pair.ids, range(300))))
        expect(nl.dump('request-get', {'nsec': 3600 * 10**9}), [])


@case
def more_than_can_be_followed_are_counted():
    with paired() as pair:
        numbers = range(MOST_FOLLOWED + 10)
        pair.ask(*(element(ECHO, number) for number in numbers))
        pair.expect(pending=MOST_FOLLOWED, untracked_requests=10)
        pair.answer(*(reply(ECHO, number) for number in numbers))
        pair.expect(pending=0, timed=MOST_FOLLOWED)
        until(lambda: nl.do('stats-get', {})['memory'] < 64 * MOST_FOLLOWED)
        pair.ask(*(element(NOTIFY, 1) for _ in range(100)))


@case
def histograms_reach_the_metrics():
    def series():
        lines = (line.rsplit(' ', 1) for line in ctl('metrics').splitlines() if line[0] != '#')
        return {name.removeprefix('smbdirect_'): float(value) for name, value in lines}

    before = series()
    with paired() as pair:
        for number in range(3):
            pair.ask(element(CREATE, number))
            time.sleep(0.1)
            pair.answer(reply(CREATE, number, NOT_FOUND if number else 0))
        pair.expect(pending=0)
    grown = {name: value - before.get(name, 0) for name, value in series().items()}
    for side in ('client', 'server'):
        labels = f'role="{side}",command="create"}}'
        name = 'operation_duration_seconds'
        expect([grown[f'{name}_bucket{{le="{bound}",{labels}'] for bound in ('0.065536', '+Inf')],
               [0, 3])
        expect(grown[f'{name}_count{{{labels}'], 3)
        expect(grown[f'operation_errors_total{{{labels}'], 2)
        assert grown[f'{name}_sum{{{labels}'] >= 0.3
    assert grown['rdma_duration_seconds_count{operation="send"}'] >= 3


@case
def a_small_window_is_told_from_a_slow_reader():
    def stalls(pair):
        return {stall['cause']: stall for stall in pair.ends()[0].get('stall', [])}

    with paired(RECEIVE_CREDITS, 2) as pair:
        pair.answer(bytes(200000))
        assert stalls(pair)['small-window']['count'] >= 3, stalls(pair)
        pair.server.sendall(frame([bytes(200000)]))
        until(lambda: stalls(pair).get('slow-reader', {}).get('current-nsec', 0) > 10**8)
        assert 'current-nsec' not in stalls(pair)['small-window']
    with paired(RECEIVE_CREDITS, 16) as pair:
        pair.server.setblocking(False)
        data = frame([bytes(8000)]) * 200
        for _ in range(100):
            with contextlib.suppress(BlockingIOError):
                data = data[pair.server.send(data):]
            pair.client.recv(8004, socket.MSG_WAITALL)
            time.sleep(0.005)
        spent = {cause: stall['nsec'] for cause, stall in stalls(pair).items()}
        assert spent['slow-reader'] > spent.get('small-window', 0), spent
    with paired() as pair:
        for _ in range(10):
            pair.answer(bytes(200000))
        assert 'small-window' not in stalls(pair)


@case
def a_connection_names_its_path():
    with paired() as pair:
        pair.ask(b'x')
        qps = json.loads(subprocess.check_output(['rdma', '-j', 'resource', 'show', 'qp']))
        port = json.loads(ctl('device', 'list', '--json'))[0]['ports'][0]
        conns = [json.loads(ctl('conn', 'show', number, '--json')) for number in pair.ids]
        assert {conn['qp-number'] for conn in conns} <= {qp['lqpn'] for qp in qps}
        assert conns[0]['qp-number'] != conns[1]['qp-number']
        is_roce = os.environ['SMBRDMA_DRIVER'] == 'rxe'
        for conn in conns:
            expect((conn['device-port'], conn['path-mtu'], conn['traffic-class']),
                   (1, port['mtu'], 0) if is_roce else (1, None, None))
            expect(conn['adapter-error'], None)


@case
def tool_agrees_with_what_was_sent():
    with traced() as (lines, _), paired() as pair:
        for number in range(0, 400, 4):
            pair.ask(element(CREATE, number), io(READ, number + 1, 512), element(CLOSE, number + 2))
            pair.ask(io(WRITE, number + 3, 20000))
            pair.answer(reply(WRITE, number + 3))
            pair.answer(reply(CREATE, number), reply(READ, number + 1, NOT_FOUND * (number < 28)),
                        reply(CLOSE, number + 2))
        pair.ask(element(NOTIFY, 400), element(CANCEL, 400))
        pair.answer(reply(NOTIFY, 400, CANCELLED))
        pair.ask(ENCRYPTED)
        pair.expect(pending=0, waiting=0)
    for side in ('client', 'server'):
        expect({one['command']: (one['requests'], one['count'], one['errors'], one['bytes'])
                for one in lines[-1]['histograms'] if one['side'] == side},
               {'create': (100, 100, 0, 0), 'read': (100, 100, 7, 51200), 'close': (100, 100, 0, 0),
                'write': (100, 100, 0, 2000000), 'change-notify': (1, 0, 0, 0),
                'cancel': (1, 0, 0, 0)})
        assert {'side': side, 'messages': 1} in lines[-1]['opaque']


@case
def tool_measures_a_known_delay():
    with paired() as pair, traced('-c', pair.ids[1], '-b', 'connection') as (lines, _):
        held = 0
        for number in range(4):
            pair.ask(io(READ, number, 4096))
            began = time.monotonic_ns()
            time.sleep(0.9)
            held += time.monotonic_ns() - began
            pair.answer(reply(READ, number, body=bytes(4112)))
        pair.expect(pending=0)
    (read,) = lines[-1]['histograms']
    expect((read['connection'], read['side'], read['count']), (pair.ids[1], 'server', 4))
    assert held <= read['server-nsec'] <= held * 1.1, (held, read)
    expect(read['server-nsec'] + read['transport-nsec'], read['total-nsec'])
    expect([line['message-id'] for line in lines if line.get('ongoing') is False], [0, 1, 2, 3])


@case
def tool_blames_the_transport_for_a_reply_that_waits_for_credits():
    with paired(RECEIVE_CREDITS, 2) as pair, traced('-c', pair.ids[1]) as (lines, _):
        pair.ask(io(READ, 1, 100000))
        data = frame([reply(READ, 1, body=bytes(100016))])
        pair.server.sendall(data)
        time.sleep(1)
        expect(pair.client.recv(len(data), socket.MSG_WAITALL), data)
        pair.expect(pending=0)
    (read,) = lines[-1]['histograms']
    assert read['transport-nsec'] >= 10**9, read


@case
def tool_shows_a_request_that_never_ends():
    with paired() as pair:
        pair.ask(element(NOTIFY, 1), io(READ, 2, 512), element(ECHO, 3))
        pair.answer(reply(READ, 2, PENDING))
        timeline = json.loads(subprocess.check_output(['smbrdma-timeline', '100ms']))
        expect(sorted(entry['name'] for entry in timeline['traceEvents']
                      if entry.get('args', {}).get('ongoing')), ['SMB echo'] * 2 + ['SMB read'] * 2)
        with traced('-c', pair.ids[0], '-C', 'read,change-notify') as (lines, next_line):
            seen = next_line()
            expect([seen[key] for key in ('command', 'ongoing', 'interim', 'server-nsec')],
                   ['read', True, True, None])
            time.sleep(1.5)
            pair.client.close()
            seen = next_line()
            expect([seen[key] for key in ('message-id', 'ongoing', 'status')], [2, False, None])
    expect({one['command']: (one['untimed'], one['unanswered']) for one in lines[-1]['histograms']},
           {'read': (0, 1), 'change-notify': (1, 0)})


def nothing_is_left():
    until(lambda: not any(nl.do('stats-get', {})[key] for key in ('connections', 'memory')))


run_cases(cases, after_each=nothing_is_left)
