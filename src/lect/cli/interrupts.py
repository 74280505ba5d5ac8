"""Stopping promptly at Ctrl-C. Python itself notices a signal only between calls to kernels."""

import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from lect.core.cleanup import clean_up_now

_GRACE_SECONDS = 0.3


@contextmanager
def stopping_promptly() -> Iterator[None]:
    """If the block outlasts Ctrl-C or `kill` by a moment, remove its unfinished files and exit."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    signals, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    ended = threading.Event()

    def watch() -> None:
        with signals:
            while received := signals.recv(1):
                if received[0] in (signal.SIGINT, signal.SIGTERM) and not ended.wait(
                    _GRACE_SECONDS
                ):
                    clean_up_now()
                    os._exit(128 + received[0])

    threading.Thread(target=watch, daemon=True).start()
    earlier_socket = signal.set_wakeup_fd(wakeup.fileno())
    earlier_handler = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        ended.set()
        signal.signal(signal.SIGTERM, earlier_handler)
        signal.set_wakeup_fd(earlier_socket)
        wakeup.close()
