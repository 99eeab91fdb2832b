#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Peers that misuse the orders of ctl/commands/perf/orders.h.

selftest_peers.py client ADDRESS              checks that the perf server there refuses each misuse
selftest_peers.py server ADDRESS DESCRIPTION  describes itself to one selftest in that strange way
"""
import os
import socket
import struct
import sys

IPPROTO_SMBRDMA = 259
PORT = 15445
MAGIC = b"smbperf1"
MODE_SEND, MODE_ORDERS = 1, 64
DESCRIBE, RECALL, SEND, _, OFFER, WITHDRAW, READ, WRITE, _, AWAIT_INVALIDATION = range(10)
FORGOTTEN = 0xFFFFFFFF
MAX_SIZE = 16 << 20
DESCRIPTIONS = {
    "escapes": b'{"kernel":"a\\u001b[2J\xff"}',
    "key": b'{"\\u001b":1}',
    "endless": b" " * 200,
}


def new_socket():
    sock = socket.socket(socket.AF_INET, socket.SOCK_STREAM, IPPROTO_SMBRDMA)
    sock.settimeout(60)
    return sock


def send(sock, message):
    sock.sendall(struct.pack(">I", len(message)) + message)


def receive(sock):
    """Returns one short message, or None at the end of the stream."""
    try:
        prefix = sock.recv(4)
    except ConnectionResetError:
        return None
    return sock.recv(struct.unpack(">I", prefix)[0]) if prefix else None


def greet(address, mode=MODE_ORDERS, size=1):
    """Returns the socket, and the server's refusal if any."""
    sock = new_socket()
    sock.connect((address, PORT))
    send(sock, struct.pack("<8s4I", MAGIC, mode, size, 1, 0))
    refusal = receive(sock)[len(MAGIC):].rstrip(b"\0")
    if mode == MODE_ORDERS and not refusal:
        receive(sock)
    return sock, refusal


def order(sock, verb, access=1, size=100, offset=0, pieces=1, skip=0, number=0, tail=b""):
    """Returns the answer's outcome, value and data."""
    send(sock, struct.pack("<6IQ", verb, access, size, offset, pieces, skip, number) + tail)
    answer = receive(sock)
    return *struct.unpack_from("<2I", answer), answer[8:]


def expect_refused(address, why, verb, offered=False, **fields):
    sock, _ = greet(address)
    with sock:
        assert not offered or order(sock, OFFER)[0] == 0
        outcome, _, text = order(sock, verb, **fields)
        assert outcome and why in text, (verb, fields, outcome, text)
        assert receive(sock) is None


def expect_memory_bounded(address, mode, size):
    """Every client counts as holding at least size bytes, which it need not touch."""
    half = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    socks, refusal = [], b""
    while not refusal:
        assert len(socks) * size <= half, "the server takes too many clients"
        sock, refusal = greet(address, mode, size)
        socks.append(sock)
    assert b"together" in refusal, refusal
    for sock in socks:
        sock.close()


def client(address):
    for fields in ({"size": 0}, {"size": MAX_SIZE + 1}, {"offset": 2**32 - 1}, {"pieces": 0},
                   {"pieces": 65}, {"skip": 4097}):
        expect_refused(address, b"out of range", OFFER, **fields)
    expect_refused(address, b"too large", SEND, size=MAX_SIZE)
    expect_refused(address, b"access", OFFER, access=4)
    expect_refused(address, b"still on offer", OFFER, offered=True)
    expect_refused(address, b"still on offer", READ, offered=True, tail=bytes(16))
    expect_refused(address, b"nothing is on offer", WITHDRAW)
    expect_refused(address, b"nothing is on offer", AWAIT_INVALIDATION)
    expect_refused(address, b"descriptors", WRITE)
    expect_refused(address, b"cannot start", WRITE, tail=bytes(16))
    expect_refused(address, b"later release", 99)

    sock, _ = greet(address)
    with sock:
        assert order(sock, DESCRIBE, number=2**64 - 1)[::2] == (0, b"")
        assert order(sock, RECALL, number=2**40)[:2] == (0, FORGOTTEN)
        send(sock, bytes(32 + 16 * 2049))
        assert receive(sock) is None
    expect_memory_bounded(address, MODE_ORDERS, 3 * MAX_SIZE)
    expect_memory_bounded(address, MODE_SEND, MAX_SIZE - 1)


def server(address, name):
    with new_socket() as listener:
        listener.bind((address, PORT))
        listener.listen()
        print("listening", flush=True)
        sock, _ = listener.accept()
    receive(sock)
    send(sock, MAGIC.ljust(192, b"\0"))
    send(sock, bytes(8))
    length = 2**32 - 1 if name == "endless" else len(DESCRIPTIONS[name])
    while (message := receive(sock)) and message[0] == DESCRIBE:
        send(sock, struct.pack("<2I", 0, length) + DESCRIPTIONS[name])


if __name__ == "__main__":
    {"client": client, "server": server}[sys.argv[1]](*sys.argv[2:])
