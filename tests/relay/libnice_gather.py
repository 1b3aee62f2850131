"""Prints the SDP of what libnice gathers. Arguments: the STUN server's address and port."""

import sys
from ctypes import CDLL, CFUNCTYPE, c_char_p, c_void_p

nice = CDLL("libnice.so.10")
glib = CDLL("libglib-2.0.so.0")
gobject = CDLL("libgobject-2.0.so.0")
nice.nice_agent_new.restype = glib.g_main_loop_new.restype = c_void_p
nice.nice_agent_generate_local_sdp.restype = c_char_p
RFC_5245 = 0


def gather(server: str, port: int) -> str:
    loop = c_void_p(glib.g_main_loop_new(None, False))
    agent = c_void_p(nice.nice_agent_new(None, RFC_5245))
    settings = (b"stun-server", server.encode(), b"stun-server-port", port, b"upnp", False, b"ice-tcp", False)
    gobject.g_object_set(agent, *settings, None)
    on_done = CFUNCTYPE(None)(lambda: glib.g_main_loop_quit(loop))
    gobject.g_signal_connect_data(agent, b"candidate-gathering-done", on_done, None, None, 0)
    stream = nice.nice_agent_add_stream(agent, 1)
    # libnice reads its sockets only for a component that has a receiver.
    on_data = CFUNCTYPE(None)(lambda: None)
    nice.nice_agent_attach_recv(agent, stream, 1, None, on_data, None)
    nice.nice_agent_gather_candidates(agent, stream)
    glib.g_main_loop_run(loop)
    return nice.nice_agent_generate_local_sdp(agent).decode()


print(gather(sys.argv[1], int(sys.argv[2])))
