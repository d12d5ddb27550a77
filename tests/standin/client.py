#!/usr/bin/python3 -IS
"""Each of Android's commands on the stand-in: hands its arguments and streams to the system server."""

import _socket
import os
import sys

link = _socket.socket(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
link.connect("/run/system_server")
words = [os.path.basename(sys.argv[0]), *sys.argv[1:]]
streams = b"".join(number.to_bytes(4, sys.byteorder) for number in (0, 1, 2))
link.sendmsg([os.fsencode("\0".join(words))], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, streams)])
os._exit((link.recv(1) or b"\xff")[0])
