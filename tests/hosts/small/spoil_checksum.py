"""Relays WebSockets to the server at HOST:PORT, and spoils the checksum of the first bricks."""
import asyncio
import contextlib
import pathlib
import subprocess
import sys
from collections.abc import Callable

from websockets.client import connect
from websockets.exceptions import ConnectionClosed
from websockets.legacy.protocol import WebSocketCommonProtocol as Socket
from websockets.server import serve
from websockets.typing import Subprotocol

PROTO = pathlib.Path(__file__).parents[3] / "proto"
PROTOCOLS = [Subprotocol("remora.v1")]
WRONG_CHECKSUM = b"\x31mismatch"  # Field 6 with eight bytes. A field's last value counts.


def has_bricks(message: bytes) -> bool:
    command = ["protoc", "--decode=remora.v1.ServerMessage", "remora/v1/stream.proto"]
    text = subprocess.run(command, cwd=PROTO, input=message, capture_output=True).stdout
    return any(line.startswith(b"bricks:") for line in text.splitlines())


async def forward(source: Socket, sink: Socket, change: Callable[[bytes], bytes]) -> None:
    with contextlib.suppress(ConnectionClosed):
        async for message in source:
            await sink.send(change(message) if isinstance(message, bytes) else message)
    await sink.close()


async def main(address: str) -> None:
    spoiled = False

    def spoil(message: bytes) -> bytes:
        nonlocal spoiled
        if spoiled or not has_bricks(message):
            return message
        spoiled = True
        return message + WRONG_CHECKSUM

    async def relay(client: Socket) -> None:
        async with connect(f"ws://{address}/ws", subprotocols=PROTOCOLS, max_size=None) as server:
            await asyncio.gather(forward(client, server, bytes), forward(server, client, spoil))

    async with serve(relay, "127.0.0.1", 0, subprotocols=PROTOCOLS) as listener:
        print(f"ws://127.0.0.1:{next(iter(listener.sockets)).getsockname()[1]}", flush=True)
        await asyncio.Future()


asyncio.run(main(sys.argv[1]))
