"""Brings up the loopback of a new network namespace, then becomes the given command.

`ip link set lo up` would do, but iproute2 is often missing, or off an ordinary user's PATH.
"""

import fcntl
import os
import socket
import struct
import sys

SIOCSIFFLAGS = 0x8914
IFF_UP = 0x1

with socket.socket() as handle:
    fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
os.execv(sys.argv[1], sys.argv[1:])
