"""The server's end of the control protocol: uploads, reports and forgetting."""

import hmac
import json
import logging
import os
import socket
from typing import Any

import trio

from tracemix.remote_host import control
from tracemix.remote_host.control import Code, Session
from tracemix.remote_host.runs import HostedRun, Runs
from tracemix.remote_host.script import MAX_SCRIPT_BYTES, decode
from tracemix.remote_host.timers import clock_ns

MAX_HANDSHAKES = 64
_HANDSHAKE_S = 10
_SILENCE_S = 60
_PIECE_BYTES = 1 << 20

log = logging.getLogger("tracemix")


class _RefusedError(Exception):
    """Carries a cause and a remedy to the client."""


class Desk:
    """Serves control connections, each as a trio task."""

    def __init__(self, runs: Runs, secret: str) -> None:
        self._runs, self._secret = runs, secret
        self._handshakes: list[trio.CancelScope] = []

    async def serve(self, link: socket.socket) -> None:
        with trio.socket.from_stdlib_socket(link) as connection:
            try:
                stream = trio.SocketStream(connection)
                if session := await self._shake_hands(stream):
                    await self._answer(stream, session)
            except (OSError, EOFError, trio.BrokenResourceError, trio.TooSlowError):
                pass

    async def _shake_hands(self, stream: trio.SocketStream) -> Session | None:
        with trio.move_on_after(_HANDSHAKE_S) as scope:
            self._handshakes.append(scope)
            # The oldest give way, so that stalled handshakes cannot lock the user out.
            for stalled in self._handshakes[:-MAX_HANDSHAKES]:
                stalled.cancel()
            try:
                challenge = os.urandom(control.NONCE_BYTES)
                await stream.send_all(control.GREETING.pack(control.MAGIC, control.VERSION, challenge))
                nonce = await _read(stream, control.NONCE_BYTES)
                proof = await _read(stream, control.SIGNATURE_BYTES)
                session = Session(self._secret, challenge, bytes(nonce))
                if hmac.compare_digest(proof, session.client_proof):
                    await stream.send_all(session.server_proof)
                    return session
                await stream.send_all(bytes(control.SIGNATURE_BYTES))
            finally:
                self._handshakes.remove(scope)
        return None

    async def _answer(self, stream: trio.SocketStream, session: Session) -> None:
        header = await _read(stream, control.FRAME.size)
        command, size, _ = control.FRAME.unpack(header)
        try:
            if size > MAX_SCRIPT_BYTES:
                raise _RefusedError("takes no script of that size", "Use a shorter trace.")
            body = await _read(stream, size)
            if not await trio.to_thread.run_sync(session.is_signed, header, body):
                return
            code, answer = Code.DONE, await self._carry_out(command, body)
        except _RefusedError as refusal:
            code, answer = Code.REFUSED, {"cause": refusal.args[0], "remedy": refusal.args[1]}
        text = json.dumps(answer).encode()
        await stream.send_all(session.header(code, text) + text)

    async def _carry_out(self, command: int, body: bytearray) -> dict[str, Any]:
        if command == Code.UPLOAD:
            return {"run": await self._take_script(body)}
        run_id = body[:64].decode(errors="replace")
        if command == Code.FORGET:
            self._runs.forget(run_id)
            return {}
        if run_id not in self._runs.by_id:
            raise _RefusedError(
                "does not know this run: it has expired, or the host was restarted",
                "Start the run again.",
            )
        return self._runs.by_id[run_id].report(clock_ns())

    async def _take_script(self, body: bytearray) -> str:
        try:
            run = await trio.to_thread.run_sync(lambda: HostedRun(decode(body), len(body)))
        except ValueError as problem:
            raise _RefusedError(f"refused the script: {problem}", "Use the same tracemix on both machines.") from None
        if not self._runs.has_room_for(run.size):
            raise _RefusedError("holds as many runs as it can", "Wait for one to end, or restart `tracemix host`.")
        self._runs.add(run, clock_ns())
        log.info("Serving run %s (%d connections)", run.id, len(run.udp))
        return run.id


async def _read(stream: trio.SocketStream, size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        with trio.fail_after(_SILENCE_S):
            piece = await stream.receive_some(min(size - len(data), _PIECE_BYTES))
        if not piece:
            raise EOFError
        data += piece
    return data
