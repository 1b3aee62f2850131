"""Connects two aioice agents through a TURN server on loopback, and prints what they saw."""

import asyncio
import sys

from aioice import Connection, TransportPolicy, ice

# With no host addresses, nothing can be sent to anywhere but the relay.
ice.get_host_addresses = lambda **_: []


async def main(port, transport, username, password):
    ada, bob = (
        Connection(
            ice_controlling=controlling,
            turn_server=("127.0.0.1", int(port)),
            turn_transport=transport,
            turn_username=username,
            turn_password=password,
            transport_policy=TransportPolicy.RELAY,
        )
        for controlling in (True, False)
    )
    for one, other in ((ada, bob), (bob, ada)):
        await one.gather_candidates()
        other.remote_username, other.remote_password = one.local_username, one.local_password
        for candidate in [*one.local_candidates, None]:
            await other.add_remote_candidate(candidate)
    await asyncio.gather(ada.connect(), bob.connect())
    await ada.send(b"ping")
    await bob.send(b"pong")
    kinds = [candidate.type for candidate in ada.local_candidates + bob.local_candidates]
    print(*kinds, (await bob.recv()).decode(), (await ada.recv()).decode())
    await asyncio.gather(ada.close(), bob.close())


asyncio.run(main(*sys.argv[1:]))
