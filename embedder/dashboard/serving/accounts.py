"""Find out which account of this machine sent a request. This works on Linux only.

Every account can connect to a port on loopback, and the server would read and delete runs for it
with its own rights. The kernel knows who made the socket at the other end, and sock_diag(7) finds
that socket by its addresses, without listing the others as /proc/net/tcp does. That is quick enough
to do for each request. An answer is not kept, because a port passes from one account to another.
"""

import os
import socket
import struct
import sys

from starlette.datastructures import Headers
from starlette.types import Scope

ROOT = 0

# From linux/netlink.h, linux/sock_diag.h and linux/inet_diag.h.
NETLINK_SOCK_DIAG, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, TCP_ESTABLISHED = 4, 20, 1, 1
NO_COOKIE = b"\xff" * 8
# nlmsghdr: the length, the type and the flags.
_HEADER = struct.Struct("=IHH8x")
# inet_diag_sockid: both ports, both addresses and the cookie.
_SOCKET_ID = struct.Struct("!HH16s16s4x8s")
# inet_diag_req_v2: the family, the protocol, the states and the socket's id.
_QUESTION = struct.Struct("=BB2xI48s")
# inet_diag_msg: the state and the uid.
_ANSWER = struct.Struct("=xB62xI")


def _connected_account(client: tuple[str, int], server: tuple[str, int]) -> int | None:
    """Return the uid of the socket at `client` that is connected to `server`, if it is known."""
    if sys.platform != "linux":
        return None
    family = socket.AF_INET6 if ":" in client[0] else socket.AF_INET
    try:
        addresses = [socket.inet_pton(family, host) for host, _ in (client, server)]
        socket_id = _SOCKET_ID.pack(client[1], server[1], *addresses, NO_COOKIE)
        question = _QUESTION.pack(family, socket.IPPROTO_TCP, 1 << TCP_ESTABLISHED, socket_id)
        header = _HEADER.pack(_HEADER.size + len(question), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST)
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, NETLINK_SOCK_DIAG) as kernel:
            kernel.send(header + question)
            # The kernel has answered by the time that `send` returns.
            reply = kernel.recv(4096, socket.MSG_DONTWAIT)
    except OSError:
        return None
    if _HEADER.unpack_from(reply)[1] != SOCK_DIAG_BY_FAMILY:
        return None
    state, account = _ANSWER.unpack_from(reply, _HEADER.size)
    # A socket that was closed right after it sent its request is reported as root's.
    return account if state == TCP_ESTABLISHED else None


def is_from_own_account(scope: Scope) -> bool:
    """Return whether the server's account sent this, or root, who can read the library anyway."""
    # Uvicorn takes this header's address for the client's, so a sender could name any socket.
    if "x-forwarded-for" in Headers(scope=scope):
        return False
    # A client that has already hung up has no address.
    account = _connected_account(scope["client"], scope["server"]) if scope["client"] else None
    return account in (os.geteuid(), ROOT)
