# SPDX-License-Identifier: GPL-2.0
"""What netlink_cases.py needs: the family, sockets, other identities and TAP."""
import contextlib
import ctypes
import os
import re
import select
import socket
import struct
import sys
import time
import traceback

# Not __file__, which follows links out of the directory where the tests are gathered.
HERE = os.path.dirname(os.path.abspath(sys.argv[0]))
sys.path.insert(0, HERE + '/ynl')
from lib import NlError, YnlFamily  # noqa: E402

IPPROTO_SMBRDMA = 259
CLONE_NEWUSER, CLONE_NEWPID, CLONE_NEWNET = 0x10000000, 0x20000000, 0x40000000
NLM_F_REQUEST_ACK, NLA_F_NESTED = 5, 0x8000
NOBODY = 65534
PATIENCE = 60
ADDRESS = os.environ['SMBRDMA_ADDR4']
SCHEMA = os.path.realpath(HERE + '/ynl') + '/../../../Documentation/netlink/genetlink-legacy.yaml'


class Family(YnlFamily):
    """ynl raises an exception for any attribute that the specification lacks."""

    def __init__(self, schema=''):
        super().__init__(HERE + '/smbrdma.yaml', schema)

    def reopen(self):
        """A socket keeps the namespace and the credentials that it was made with."""
        self.sock = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 16)
        for option in (10, 11):  # NETLINK_CAP_ACK, NETLINK_EXT_ACK
            self.sock.setsockopt(270, option, 1)
        self.sock.bind((0, 0))
        self.async_msg_queue.clear()

    def subscribe(self, group):
        """ntf_subscribe() binds each time, so it serves only once, on an unused socket."""
        number = self.nlproto.get_mcast_id(group, self.mcast_groups)
        self.sock.setsockopt(270, 1, number)  # NETLINK_ADD_MEMBERSHIP

    def values(self):
        return self.do('settings-get', {})['values']

    def refusal(self, operation, request):
        try:
            self.do(operation, request)
        except NlError as error:
            return error.error, (error.nl_msg.extack or {}).get('msg', '')
        raise AssertionError(f'{operation} {request} was accepted')

    def raw(self, operation, payload):
        """Sends attributes that ynl would not build, and returns the errno."""
        body = struct.pack('BBH', self.ops[operation].req_value, 1, 0) + payload
        self.sock.send(struct.pack('IHHII', 16 + len(body), self.nlproto.family_id,
                                   NLM_F_REQUEST_ACK, 0, 0) + body)
        while True:
            reply = self.sock.recv(65536)
            if struct.unpack_from('H', reply, 4)[0] == 2:  # NLMSG_ERROR
                return -struct.unpack_from('i', reply, 16)[0]

    def await_event(self, name, wanted=lambda message: True):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            self.check_ntf()
            for event in self.async_msg_queue:
                if event['name'] == name and wanted(event['msg']):
                    self.async_msg_queue.remove(event)
                    return event['msg']
            select.select([self.sock], [], [], 1)
        raise AssertionError(f'no {name} among {self.async_msg_queue}')


def attribute(kind, payload):
    return struct.pack('HH', 4 + len(payload), kind) + payload + bytes(-len(payload) % 4)


def expect(actual, wanted):
    assert actual == wanted, f'{actual!r} is not {wanted!r}'


def new_socket():
    return socket.socket(socket.AF_INET, socket.SOCK_STREAM, IPPROTO_SMBRDMA)


@contextlib.contextmanager
def listening(port):
    with new_socket() as listener:
        listener.bind((ADDRESS, port))
        listener.listen(64)
        yield listener


@contextlib.contextmanager
def connected(listener):
    with new_socket() as client:
        client.connect(listener.getsockname())
        with listener.accept()[0] as server:
            yield client, server


def id_of(sock):
    return struct.unpack_from('Q', sock.getsockopt(IPPROTO_SMBRDMA, 260, 256))[0]  # SO_INFO


def unshare(flags):
    expect(ctypes.CDLL(None).unshare(flags), 0)


def become_nobody():
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def succeeds(function):
    try:
        function()
        return True
    except Exception:
        print(re.sub('(?m)^', '# ', traceback.format_exc().rstrip()))
        return False


def in_child(function):
    pid = os.fork()
    if not pid:
        os._exit(not succeeds(function))
    expect(os.waitpid(pid, 0)[1], 0)


def run_cases(cases, after_each):
    sys.stdout.reconfigure(line_buffering=True)
    cases = [case for case in cases if re.search(os.environ.get('CASES', ''), case.__name__)]
    print(f'TAP version 13\n1..{len(cases)}')
    failures = 0
    for number, case in enumerate(cases, 1):
        passed = succeeds(case) & succeeds(after_each)
        failures += not passed
        print(f'{"ok" if passed else "not ok"} {number} {case.__name__}')
    sys.exit(bool(failures))
