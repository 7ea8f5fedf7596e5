"""The loop of docs/pyroscope-and-parca.md, run as it is printed, against mocks with those servers' rules."""
import base64
import http.server
import json
import os
import re
import socket
import threading
import time
from urllib.parse import parse_qs, urlsplit

from record.recording_case import CLOCK, FOREVER, RecordingCase, count_samples
from support import harness
from support.harness import BUILD, ROOT, need, run
from support.pprof import read_pprof
from support.processes import wait_until

FUNCTIONS = re.search(r"```sh\n(ship\(\).*?)```", (ROOT / "docs/pyroscope-and-parca.md").read_text(), re.S)[1]
NAME = r"^[a-zA-Z_]\w*$"


class Ingest(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.requests.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


class Servers(RecordingCase):
    def setUp(self):
        super().setUp()
        self.began = time.time_ns()
        options = (*CLOCK, "--call-graph=dwarf,8192", "--switch-output=20K")
        recorder = self.start_recorder(*options, self.maze, FOREVER, 1)
        wait_until(lambda: len(self.files()) >= 2)
        recorder.terminate()
        recorder.wait()
        for path in self.files()[2:]:
            path.unlink()
        self.counts = [count_samples(path) for path in self.files()]
        self.record("-e", "dummy:u", "-o", "perf.data.1", "true")  # has no samples

    def files(self):
        return sorted(self.here.glob("perf.data.[0-9]*"))

    def ship(self, sender, server):
        env = {"PATH": f"{BUILD}:{self.here}:{os.environ['PATH']}", "server": server, "service": "gateway"}
        run("sh", "-c", f"{FUNCTIONS}\nship {sender}", cwd=self.here, env=env)

    def assert_acceptable(self, files):
        profiles = [read_pprof(data) for data in files]
        self.assertEqual([sum(sample.values[0] for sample in each.samples) for each in profiles], self.counts)
        for profile in profiles:
            self.assertTrue(self.began <= profile.time < profile.time + profile.duration <= time.time_ns())
            self.assertEqual(profile.types, [("samples", "count"), ("cpu", "nanoseconds")])
            self.assertEqual(profile.period_type, profile.types[1:])
            self.assertEqual(profile.ids, [list(range(1, len(ids) + 1)) for ids in profile.ids])
            for sample in profile.samples:
                self.assertEqual(sample.labels["host"], socket.gethostname())
                for name in sample.labels:
                    self.assertRegex(name, NAME)
        self.assertLess(profiles[0].time, profiles[1].time)
        self.assertTrue(any("worker" in sample.stack for sample in profiles[1].samples))
        self.assertEqual(self.files(), [])

    def test_pyroscope(self):
        need("curl")
        server = http.server.HTTPServer(("127.0.0.1", 0), Ingest)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        for server.status in (503, 200):
            server.requests = []
            self.ship("to_pyroscope", f"127.0.0.1:{server.server_port}")
        for path, _ in server.requests:
            url = urlsplit(path)
            self.assertEqual(
                (url.path, parse_qs(url.query)), ("/ingest", {"name": ["gateway"], "format": ["pprof"]})
            )
        self.assert_acceptable(body for _, body in server.requests)

    def test_parca(self):
        (self.here / "grpcurl").write_text("#!/bin/sh\ncat >>requests; echo >>requests\n")
        (self.here / "grpcurl").chmod(0o755)
        self.ship("to_parca", "parca.invalid")
        series = [json.loads(line)["series"][0] for line in (self.here / "requests").read_text().splitlines()]
        for each in series:
            labels = {label["name"]: label["value"] for label in each["labels"]["labels"]}
            self.assertEqual(labels, {"__name__": "process_cpu", "job": "gateway"})
        self.assert_acceptable(base64.b64decode(each["samples"][0]["raw_profile"]) for each in series)


if __name__ == "__main__":
    harness.main()
