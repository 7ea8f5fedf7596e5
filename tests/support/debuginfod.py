"""A stand-in for a debuginfod server: a folder, served on loopback."""
import contextlib
import functools
import http.server
import os
import tempfile
import threading


@contextlib.contextmanager
def serving(folder):
    """Gives an environment in which it is the only server, and nothing is cached yet."""
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server, tempfile.TemporaryDirectory() as cache:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            yield {**os.environ, "DEBUGINFOD_URLS": url, "DEBUGINFOD_CACHE_PATH": cache, "no_proxy": "*"}
        finally:
            server.shutdown()
