# SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note

name: smbrdma
protocol: genetlink-legacy
version: 1
uapi-header: linux/smbrdma_netlink.h

doc: |
  Settings, devices, listeners and connections of the SMB Direct transport.

  Anyone may read. Changes need CAP_NET_ADMIN in the initial user namespace.
  Settings and devices are the host's; all else belongs to a network namespace.
  64-bit attributes are not padded. Strings may hold any byte but NUL.

definitions:
  - name: state
    type: enum
    doc: Where a connection is in its life.
    entries: [ connecting, negotiating, established, closing, closed ]
  - name: role
    type: enum
    doc: Which end of a connection this is.
    entries: [ connector, acceptor ]
  - name: transport
    type: enum
    doc: The kind of RDMA port.
    entries: [ unknown, infiniband, roce, iwarp ]
  - name: stall
    type: enum
    doc: What work is waiting for.
    entries: [ peer-credits, send-queue, memory-regions, rdma-contexts, slow-reader,
               small-window ]
  - name: op
    type: enum
    doc: An RDMA operation.
    entries: [ send, read, write, register, invalidate, control ]
  - name: command
    type: enum
    doc: An SMB2 command.
    entries: [ negotiate, session-setup, logoff, tree-connect, tree-disconnect, create, close,
               flush, read, write, lock, ioctl, cancel, echo, query-directory, change-notify,
               query-info, set-info, oplock-break ]
  - name: request
    type: flags
    doc: What is known of an SMB2 request.
    entries:
      - name: served
        doc: this end is the server
      - name: interim
        doc: it has had an interim reply
      - name: failed
        doc: its reply had an error status
      - name: untimed
        doc: it waits by design, is a CANCEL, or was not followed
      - name: unanswered
        doc: its connection ended first
  - name: setting
    type: enum
    doc: The attributes of the set "settings", as values.
    value-start: 1
    entries: [ receive-credits, send-credits, max-send-size, max-receive-size,
               max-fragmented-size, max-read-write-size, accept-timeout, connect-timeout,
               keepalive-interval, keepalive-timeout, credit-timeout, port, iwarp-port, tos,
               allowed-group, initiator-depth, responder-resources, placement-threshold,
               max-connections, max-connections-per-peer, max-handshakes, max-memory,
               ack-timeout ]
  - name: reason
    type: enum
    doc: Why a connection ended, or a request for one was refused.
    entries:
      - name: none
        doc: it has not ended
      - name: local-close
        doc: closed by its owner
      - name: peer-close
        doc: the peer disconnected
      - name: aborted
        doc: aborted by its owner
      - name: killed
        doc: closed by an administrator
      - name: listener-closed
        doc: its listener closed before accepting it
      - name: device-removed
        doc: the RDMA device was removed
      - name: address-changed
        doc: the local address was removed, or moved to another port
      - name: no-route
        doc: no RDMA device has a route to the peer
      - name: unreachable
        doc: the peer did not answer, or its address has moved
      - name: rejected
        doc: the peer rejected the request or is not listening
      - name: connect-failed
        doc: the RDMA connection could not be set up
      - name: no-resources
        doc: memory or device resources ran out
      - name: unsupported-device
        doc: the device cannot carry SMB Direct
      - name: not-allowed
        doc: the peer is outside the allowed networks
      - name: address-mismatch
        doc: the claimed address differs from the path's GID
      - name: backlog-full
        doc: the listener's backlog is full
      - name: connection-limit
        doc: max-connections was reached
      - name: peer-limit
        doc: max-connections-per-peer was reached
      - name: handshake-limit
        doc: max-handshakes was reached
      - name: memory-limit
        doc: max-memory was reached
      - name: negotiate-timeout
        doc: accept-timeout or connect-timeout passed
      - name: keepalive-timeout
        doc: the peer did not answer a keepalive
      - name: credit-timeout
        doc: the peer granted no credit within credit-timeout
      - name: close-timeout
        doc: accepted data could not be sent before closing
      - name: short-message
        doc: a message was shorter than its header
      - name: long-message
        doc: a message exceeded the negotiated receive size
      - name: bad-version
        doc: the peer does not speak version 1.0
      - name: negotiate-refused
        doc: the peer answered with an error status
      - name: no-credits-requested
        doc: the peer asked for no credits
      - name: no-credits-granted
        doc: the negotiate response granted no credits
      - name: bad-receive-size
        doc: the peer's receive size is below 128
      - name: bad-send-size
        doc: the peer's send size exceeds max-receive-size
      - name: bad-fragmented-size
        doc: the peer's fragmented size is below 128 KiB
      - name: bad-data-offset
        doc: a payload was misaligned or inside the header
      - name: bad-data-length
        doc: a payload ran past the end of its message
      - name: message-too-large
        doc: a message exceeded max-fragmented-size
      - name: bad-fragment
        doc: a fragment disagreed with the length announced
      - name: credit-overrun
        doc: the peer sent without a credit
      - name: bad-operation
        doc: the peer used an operation other than Send
      - name: peer-not-ready
        doc: the peer granted a credit with no receive behind it
      - name: peer-lost
        doc: the peer stopped acknowledging packets
      - name: remote-error
        doc: the peer's adapter refused an operation or a key
      - name: queue-error
        doc: the local adapter failed an operation
      - name: bad-request
        doc: an SMB2 request was malformed
      - name: bad-reply
        doc: the server wrote a malformed SMB2 reply
      - name: signed-placement
        doc: a signed READ or WRITE used an RDMA channel
      - name: request-too-large
        doc: a request and its WRITE data exceeded a frame
      - name: reply-too-large
        doc: a reply exceeded the client's fragmented size
      - name: server-refused
        doc: the server turned the client away
      - name: mtu-mismatch
        doc: the client's RDMA MTU exceeds the server's
      - name: address-released
        doc: the server's address is about to leave its host
  - name: address
    type: struct
    header: linux/smbrdma.h
    doc: |
      The family is AF_INET, AF_INET6 or 0. The port is in host order. IPv4
      takes the first four bytes of addr.
    members:
      - { name: family, type: u16 }
      - { name: port, type: u16 }
      - { name: scope, type: u32 }
      - { name: addr, type: binary, len: 16 }
  - name: info
    type: struct
    header: linux/smbrdma.h
    doc: A connection at one moment. It grows at the end, so accept any length.
    members:
      - { name: id, type: u64 }
      - { name: age-nsec, type: u64 }
      - { name: memory, type: u64 }
      - { name: local-family, type: u16 }
      - { name: local-port, type: u16 }
      - { name: local-scope, type: u32 }
      - { name: local-addr, type: binary, len: 16 }
      - { name: peer-family, type: u16 }
      - { name: peer-port, type: u16 }
      - { name: peer-scope, type: u32 }
      - { name: peer-addr, type: binary, len: 16 }
      - { name: state, type: u32, enum: state }
      - { name: role, type: u32, enum: role }
      - { name: transport, type: u32, enum: transport }
      - { name: reason, type: u32, enum: reason }
      - { name: send-size, type: u32 }
      - { name: receive-size, type: u32 }
      - { name: max-send-message, type: u32 }
      - { name: max-receive-message, type: u32 }
      - { name: max-read-write-size, type: u32 }
      - { name: max-region-size, type: u32 }
      - { name: placement-threshold, type: u32 }
      - { name: initiator-depth, type: u32 }
      - { name: responder-resources, type: u32 }
      - { name: send-credits, type: u32 }
      - { name: receive-credits, type: u32 }
      - { name: receive-window, type: u32 }
      - { name: peer-credit-target, type: u32 }
      - { name: stalled, type: u32 }
      - { name: device, type: binary, len: 64 }

attribute-sets:
  - name: settings
    name-prefix: smbrdma-setting-
    doc: Sizes are in bytes and times in milliseconds. They apply to new connections.
    attributes:
      - name: receive-credits
        type: u64
        doc: Most credits granted to a peer.
        checks: { min: 1, max: 4096 }
      - name: send-credits
        type: u64
        doc: Credits asked of a peer, and most sends in flight.
        checks: { min: 1, max: 4096 }
      - name: max-send-size
        type: u64
        doc: Largest fragment sent, with its header.
        checks: { min: 128, max: 32768 }
      - name: max-receive-size
        type: u64
        doc: Largest fragment received, with its header.
        checks: { min: 128, max: 32768 }
      - name: max-fragmented-size
        type: u64
        doc: Largest message received.
        checks: { min: 131072, max: 16777215 }
      - name: max-read-write-size
        type: u64
        doc: Largest RDMA read or write.
        checks: { min: 65536, max: 16777216 }
      - name: accept-timeout
        type: u64
        doc: Time for an incoming request to finish negotiating.
        checks: { min: 100, max: 3600000 }
      - name: connect-timeout
        type: u64
        doc: Time for an outgoing connection to finish negotiating.
        checks: { min: 100, max: 3600000 }
      - name: keepalive-interval
        type: u64
        doc: Silence after which the peer is probed.
        checks: { min: 100, max: 86400000 }
      - name: keepalive-timeout
        type: u64
        doc: Time for the peer to answer a probe.
        checks: { min: 100, max: 3600000 }
      - name: credit-timeout
        type: u64
        doc: Time that data may wait for a credit.
        checks: { min: 100, max: 86400000 }
      - name: port
        type: u64
        doc: Standard port on InfiniBand and RoCE.
        checks: { min: 1, max: 65535 }
      - name: iwarp-port
        type: u64
        doc: Standard port on iWARP.
        checks: { min: 1, max: 65535 }
      - name: tos
        type: u64
        doc: Type of service, or traffic class, of RDMA packets; 0 is the host's default.
        checks: { min: 0, max: 255 }
      - name: allowed-group
        type: u64
        doc: Group whose members may create sockets; the maximum means none.
        checks: { min: 0, max: 4294967295 }
      - name: initiator-depth
        type: u64
        doc: Most RDMA reads outstanding towards the peer.
        checks: { min: 1, max: 255 }
      - name: responder-resources
        type: u64
        doc: Most RDMA reads that the peer may have outstanding.
        checks: { min: 1, max: 255 }
      - name: placement-threshold
        type: u64
        doc: Size from which users of the transport should prefer direct placement.
        checks: { min: 1, max: 16777216 }
      - name: max-connections
        type: u64
        doc: Most connections on the host.
        checks: { min: 1, max: 1048576 }
      - name: max-connections-per-peer
        type: u64
        doc: Most connections from one address.
        checks: { min: 1, max: 1048576 }
      - name: max-handshakes
        type: u64
        doc: Most incoming requests being negotiated at once.
        checks: { min: 1, max: 1048576 }
      - name: max-memory
        type: u64
        doc: Most memory in the message buffers of all connections.
        checks: { min: 1048576, max: 1099511627776 }
      - name: ack-timeout
        type: u64
        doc: Time after which InfiniBand and RoCE resend a packet; 0 leaves it to the fabric.
        checks: { min: 0, max: 60000 }
  - name: counters
    name-prefix: smbrdma-counter-
    attributes:
      - name: messages-sent
        type: u64
        doc: Whole messages sent.
      - name: messages-received
        type: u64
        doc: Whole messages received.
      - name: bytes-sent
        type: u64
        doc: Payload bytes sent inline.
      - name: bytes-received
        type: u64
        doc: Payload bytes received inline.
      - name: fragments-sent
        type: u64
        doc: Sends with a payload.
      - name: fragments-received
        type: u64
        doc: Receives with a payload.
      - name: empty-sent
        type: u64
        doc: Sends without a payload.
      - name: empty-received
        type: u64
        doc: Receives without a payload.
      - name: credits-granted
        type: u64
        doc: Credits granted to the peer.
      - name: credits-received
        type: u64
        doc: Credits granted by the peer.
      - name: rdma-reads
        type: u64
        doc: RDMA read transfers.
      - name: rdma-read-bytes
        type: u64
        doc: Bytes fetched by RDMA read.
      - name: rdma-writes
        type: u64
        doc: RDMA write transfers.
      - name: rdma-write-bytes
        type: u64
        doc: Bytes placed by RDMA write.
      - name: registrations
        type: u64
        doc: Memory regions registered.
      - name: registered-bytes
        type: u64
        doc: Bytes offered to the peer for direct placement.
      - name: local-invalidations
        type: u64
        doc: Own keys invalidated locally.
      - name: invalidations-sent
        type: u64
        doc: Keys of the peer invalidated by a send.
      - name: invalidations-received
        type: u64
        doc: Own keys invalidated by the peer.
      - name: keepalives-sent
        type: u64
        doc: Keepalive probes sent.
      - name: keepalives-received
        type: u64
        doc: Keepalive probes received.
      - name: stalls
        type: u64
        doc: Stalls of any cause.
      - name: stall-nsec
        type: u64
        doc: Nanoseconds spent in stalls that have ended.
      - name: smb2-opaque-messages
        type: u64
        doc: Encrypted or compressed messages in SMB2 mode.
      - name: smb2-invalid-requests
        type: u64
        doc: RDMA channel requests that broke the rules, in SMB2 mode.
      - name: smb2-pauses
        type: u64
        doc: Times that the limits of SMB2 mode paused its input.
      - name: smb-requests
        type: u64
        doc: SMB2 requests seen, each element of a compound by itself.
      - name: smb-errors
        type: u64
        doc: SMB2 requests whose reply had an error status.
      - name: opaque-messages
        type: u64
        doc: Encrypted or compressed messages, whose requests cannot be seen.
      - name: untracked-requests
        type: u64
        doc: SMB2 requests that could not be followed to their reply.
  - name: config
    attributes:
      - name: values
        type: nest
        nested-attributes: settings
        doc: In a request, the settings to change.
      - name: defaults
        type: nest
        nested-attributes: settings
      - name: minimums
        type: nest
        nested-attributes: settings
      - name: maximums
        type: nest
        nested-attributes: settings
      - name: reset
        type: u32
        enum: setting
        multi-attr: true
        doc: A setting to return to its default.
  - name: port
    attributes:
      - name: number
        type: u32
      - name: transport
        type: u32
        enum: transport
      - name: active
        type: flag
      - name: mtu
        type: u32
        doc: The RDMA MTU in use, in bytes.
      - name: ifindex
        type: u32
        doc: The interface of a RoCE or iWARP port, if it is in this namespace.
  - name: device
    attributes:
      - name: index
        type: u32
        doc: As the rdma tool shows it.
      - name: name
        type: string
      - name: capable
        type: flag
        doc: It can carry SMB Direct.
      - name: connections
        type: u32
      - name: max-queue-depth
        type: u32
      - name: max-send-sge
        type: u32
      - name: max-region-pages
        type: u32
      - name: port
        type: nest
        nested-attributes: port
        multi-attr: true
  - name: listener
    attributes:
      - name: id
        type: u64
      - name: address
        type: binary
        struct: address
        doc: Port 0 stands for the standard ports.
      - name: device
        type: string
        doc: Present if it is restricted to one.
      - name: ifindex
        type: u32
        doc: Present if it is restricted to one interface.
      - name: owner
        type: string
        doc: The name of a process or a module.
      - name: pid
        type: u32
        doc: Absent for a module, and 0 if the process is not visible.
      - name: backlog
        type: u32
      - name: queued
        type: u32
        doc: Connections negotiated and not yet accepted.
      - name: requests
        type: u64
        doc: All that arrived.
      - name: refused
        type: u64
        doc: Of those, refused before a queue pair was made.
  - name: endpoint
    attributes:
      - name: listener
        type: u64
        doc: The ID of its listener.
      - name: address
        type: binary
        struct: address
      - name: ifindex
        type: u32
      - name: device
        type: string
      - name: transport
        type: u32
        enum: transport
      - name: error
        type: u32
        doc: 0 if it listens, or the errno that says why not.
      - name: mapped-port
        type: u32
        doc: The TCP port on which it really listens, if iwpmd has moved it.
  - name: stall
    attributes:
      - name: cause
        type: u32
        enum: stall
      - name: count
        type: u64
        doc: Stalls begun.
      - name: nsec
        type: u64
        doc: Time spent in those that have ended.
      - name: current-nsec
        type: u64
        doc: The age of one in progress.
      - name: pid
        type: u32
        doc: The task that it holds up.
  - name: request
    doc: An SMB2 request that has no whole reply yet, and does not wait by design.
    attributes:
      - name: conn
        type: u64
      - name: message-id
        type: u64
      - name: command
        type: u32
        enum: command
      - name: flags
        type: u32
        enum: request
      - name: bytes
        type: u32
        doc: The length of a READ or WRITE.
      - name: nsec
        type: u64
        doc: Its age; in a request for a dump, the least age.
      - name: server-nsec
        type: u64
        doc: The part of its age spent in the server program; 0 on a client.
  - name: histogram
    doc: Of the SMB2 requests with a role and a command, or of a sample of RDMA operations.
    attributes:
      - name: role
        type: u32
        enum: role
        doc: An acceptor is the server.
      - name: command
        type: u32
        enum: command
      - name: op
        type: u32
        enum: op
      - name: buckets
        type: binary
        doc: |
          28 counts of 64 bits. Bucket N has what is below 2^N microseconds and in no earlier
          one; the last has no bound.
      - name: nsec
        type: u64
        doc: The sum of the durations.
      - name: errors
        type: u64
        doc: Replies with an error status.
  - name: conn
    attributes:
      - name: id
        type: u64
        doc: Never reused.
      - name: info
        type: binary
        struct: info
      - name: counters
        type: nest
        nested-attributes: counters
      - name: stall
        type: nest
        nested-attributes: stall
        multi-attr: true
        doc: One for each cause seen.
      - name: owner
        type: string
        doc: The name of a process or a module.
      - name: pid
        type: u32
        doc: Absent for a module, and 0 if the process is not visible.
      - name: listener
        type: u64
        doc: The ID of the listener that took it.
      - name: relay
        type: binary
        struct: address
        doc: The TCP address that stands for it behind a relay.
      - name: ended-nsec
        type: u64
        doc: How long ago it ended.
      - name: smb2
        type: flag
        doc: Its socket is in SMB2 mode.
      - name: label
        type: string
        doc: The name that its socket gave it.
      - name: pending
        type: u32
        doc: SMB2 requests that have no whole reply yet, and do not wait by design.
      - name: waiting
        type: u32
        doc: SMB2 requests that wait by design.
      - name: oldest
        type: nest
        nested-attributes: request
        doc: The oldest pending request, if there is one.
      - name: timed
        type: u64
        doc: Requests that were pending and are done.
      - name: timed-nsec
        type: u64
        doc: The sum of their durations.
      - name: server-nsec
        type: u64
        doc: The part of that spent in the server program; 0 on a client.
      - name: port
        type: u32
        doc: The port of the device, once connected.
      - name: qp-number
        type: u32
        doc: Once connected.
      - name: path-mtu
        type: u32
        doc: In bytes; absent on iWARP.
      - name: traffic-class
        type: u32
        doc: Absent on iWARP, unless tos is set.
      - name: round-trips
        type: u64
        doc: How many were sampled.
      - name: round-trip-nsec
        type: u64
        doc: The least of the last four samples, or 0.
      - name: busy-nsec
        type: u64
        doc: The time in which posted work was not complete.
      - name: unacknowledged-nsec
        type: u64
        doc: Since such work last had a completion, or 0.
      - name: peer-window
        type: u32
        doc: The most credits that the peer has left with this end.
      - name: failure
        type: string
        doc: What the adapter reported, if that ended the connection.
      - name: completion-status
        type: u32
        doc: An enum ib_wc_status, if the failure was a completion.
      - name: vendor-error
        type: u32
        doc: Of that completion.
  - name: end
    attributes:
      - name: reason
        type: u32
        enum: reason
      - name: count
        type: u64
  - name: stats
    attributes:
      - name: connections
        type: u32
        doc: Now.
      - name: handshakes
        type: u32
        doc: Now, on the whole host.
      - name: memory
        type: u64
        doc: Now, on the whole host.
      - name: requests
        type: u64
        doc: That reached a listener.
      - name: refused
        type: u64
        doc: Of those, refused before a queue pair was made.
      - name: established
        type: u64
        doc: In either role.
      - name: counters
        type: nest
        nested-attributes: counters
        doc: Of live and ended connections.
      - name: stall
        type: nest
        nested-attributes: stall
        multi-attr: true
        doc: One for each cause seen.
      - name: end
        type: nest
        nested-attributes: end
        multi-attr: true
        doc: One for each reason seen.
      - name: version
        type: string
        doc: The module's release.
      - name: pending
        type: u32
        doc: SMB2 requests that are pending now.
      - name: oldest-nsec
        type: u64
        doc: The age of the oldest of them, or 0. On a server, only its time in the server program.

operations:
  list:
    - name: settings-get
      doc: Get every setting, with its default and its range.
      attribute-set: config
      do:
        reply:
          attributes: [ values, defaults, minimums, maximums ]
    - name: settings-set
      doc: Change and reset settings, all or none. An extended ack explains a refusal.
      attribute-set: config
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ values, reset ]
    - name: settings-reset
      doc: Return these settings to their defaults, or all if none is named.
      attribute-set: config
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ reset ]
    - name: settings-ntf
      doc: Settings were set or reset.
      notify: settings-get
      mcgrp: settings
    - name: device-get
      doc: List the RDMA devices.
      attribute-set: device
      dump:
        reply:
          attributes: [ index, name, capable, connections, max-queue-depth, max-send-sge,
                        max-region-pages, port ]
    - name: device-add-ntf
      doc: A device arrived.
      notify: device-get
      mcgrp: devices
    - name: device-del-ntf
      doc: A device left.
      notify: device-get
      mcgrp: devices
    - name: device-change-ntf
      doc: A device's name, port state or GIDs changed.
      notify: device-get
      mcgrp: devices
    - name: listener-get
      doc: List what sockets and modules have asked to listen on.
      attribute-set: listener
      dump:
        reply:
          attributes: [ id, address, device, ifindex, owner, pid, backlog, queued, requests,
                        refused ]
    - name: listener-add-ntf
      doc: A listener started.
      notify: listener-get
      mcgrp: listeners
    - name: listener-del-ntf
      doc: A listener closed.
      notify: listener-get
      mcgrp: listeners
    - name: endpoint-get
      doc: List the listeners' addresses that have an RDMA device.
      attribute-set: endpoint
      dump:
        reply:
          attributes: [ listener, address, ifindex, device, transport, error, mapped-port ]
    - name: endpoint-add-ntf
      doc: An endpoint appeared.
      notify: endpoint-get
      mcgrp: listeners
    - name: endpoint-del-ntf
      doc: An endpoint went away.
      notify: endpoint-get
      mcgrp: listeners
    - name: conn-get
      doc: Get one connection, or list them all.
      attribute-set: conn
      do:
        request:
          attributes: [ id ]
        reply: &conn-reply
          attributes: [ id, info, counters, stall, owner, pid, listener, relay, ended-nsec,
                        smb2, label, pending, waiting, oldest, timed, timed-nsec, server-nsec,
                        port, qp-number, path-mtu, traffic-class, round-trips,
                        round-trip-nsec, busy-nsec, unacknowledged-nsec, peer-window, failure,
                        completion-status, vendor-error ]
      dump:
        reply: *conn-reply
    - name: conn-kill
      doc: Close a connection at once, or fail with ENOENT.
      attribute-set: conn
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ id ]
    - name: conn-add-ntf
      doc: A connection is established.
      notify: conn-get
      mcgrp: connections
    - name: conn-del-ntf
      doc: A connection ended, failed to start or was refused; its info has the reason.
      notify: conn-get
      mcgrp: connections
    - name: history-get
      doc: List the connections that ended last, oldest first.
      attribute-set: conn
      dump:
        reply: *conn-reply
    - name: stats-get
      doc: Get the totals since the module was loaded.
      attribute-set: stats
      do:
        reply:
          attributes: [ connections, handshakes, memory, requests, refused, established,
                        counters, stall, end, version, pending, oldest-nsec ]
    - name: request-get
      doc: List the pending SMB2 requests, by connection and oldest first.
      attribute-set: request
      dump:
        request:
          attributes: [ nsec ]
        reply:
          attributes: [ conn, message-id, command, flags, bytes, nsec, server-nsec ]
    - name: histogram-get
      doc: List the histograms that have counted anything since the module was loaded.
      attribute-set: histogram
      dump:
        reply:
          attributes: [ role, command, op, buckets, nsec, errors ]
    - name: endpoint-release
      doc: |
        End the connections that were accepted on an address that is about to
        leave the host. Requests for it are refused for 30 s, or until it is
        added again. The port must be 0.
      attribute-set: endpoint
      flags: [ admin-perm ]
      do:
        request:
          attributes: [ address ]

mcast-groups:
  list:
    - name: settings
    - name: devices
    - name: listeners
    - name: connections
