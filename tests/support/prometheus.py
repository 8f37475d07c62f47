"""A real Prometheus on loopback, with a past that the test has written."""

import struct
import subprocess
import time
from contextlib import contextmanager
from urllib.request import ProxyHandler, Request, build_opener

from tests.support.bot import free_port
from tests.support.programs import program

SCRAPE_SECONDS = 30


class Past:
    """Series as exporters would have given them. Times are in minutes ago."""

    def __init__(self):
        self.now = int(time.time())
        self._series = []

    def add(self, metric, value, *, start=70, end=-4, **labels):
        """`value` is a number or a function of time. Samples run on a little, to be fresh during a test."""
        samples = [
            ((self.now - ago) * 1000, value(ago / 60) if callable(value) else value)
            for ago in range(start * 60, end * 60 - 1, -SCRAPE_SECONDS)
        ]
        self._series.append(({"__name__": metric} | labels, samples))

    def container(self, namespace, pod, container, *, cores, mebibytes, limit, restarts=0, start=90, end=-4):
        """What cAdvisor and kube-state-metrics say of one container."""
        of_pod = {"namespace": namespace, "pod": pod, "start": start, "end": end}
        own = of_pod | {"container": container}

        def memory(ago):
            return (mebibytes(ago) if callable(mebibytes) else mebibytes) * 2**20

        self.add("container_cpu_usage_seconds_total", lambda ago: cores * 60 * (start - ago), **own)
        self.add("container_memory_working_set_bytes", memory, **own)
        self.add("container_memory_working_set_bytes", lambda ago: memory(ago) + 2**20, **of_pod)
        self.add("kube_pod_container_resource_limits", limit * 2**20, resource="memory", **own)
        self.add("kube_pod_container_status_restarts_total", restarts, **own)
        self.add("kube_pod_created", self.now - start * 60, **of_pod)

    def encode_write_request(self):
        """Return every series as a protobuf `WriteRequest` of the remote-write 1.0 protocol."""
        return b"".join(_encode_field(1, _encode_series(*series)) for series in self._series)


@contextmanager
def prometheus_with(past, directory):
    """Start Prometheus in `directory`, load `past` through its remote-write receiver, and yield its URL."""
    config, log = directory / "prometheus.yml", directory / "log"
    config.write_text("{}")
    address = f"127.0.0.1:{free_port()}"
    options = [
        f"--config.file={config}",
        f"--storage.tsdb.path={directory / 'tsdb'}",
        # The head block rejects samples that are more than half this duration older than its newest one.
        "--storage.tsdb.min-block-duration=30d",
        f"--web.listen-address={address}",
        "--web.enable-remote-write-receiver",
    ]
    with (
        log.open("wb") as output,
        subprocess.Popen([program("prometheus"), *options], stderr=output) as process,
    ):
        try:
            deadline = time.monotonic() + 60
            while not _ready(address):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            _write_samples(address, past.encode_write_request())
            yield f"http://{address}"
        finally:
            process.kill()


def _ready(address):
    try:
        with build_opener(ProxyHandler({})).open(f"http://{address}/-/ready", timeout=5):
            return True
    except OSError:
        return False


def _write_samples(address, message):
    # The body must be a Snappy block. This one is a single literal: tag 0xFC, then its length - 1 in 4 bytes.
    body = _encode_varint(len(message)) + struct.pack("<BI", 0xFC, len(message) - 1) + message
    headers = {"Content-Type": "application/x-protobuf", "Content-Encoding": "snappy"}
    request = Request(f"http://{address}/api/v1/write", body, headers)
    build_opener(ProxyHandler({})).open(request, timeout=60).close()


def _encode_series(labels, samples):
    """Encode a `TimeSeries`: field 1 holds the labels, sorted by name, and field 2 the samples."""
    fields = [
        _encode_field(1, _encode_field(1, name.encode()) + _encode_field(2, value.encode()))
        for name, value in sorted(labels.items())
    ]
    # In a `Sample`, tag 0x09 is the value as a double, and tag 0x10 is the timestamp as a varint.
    fields += [
        _encode_field(2, struct.pack("<BdB", 0x09, float(value), 0x10) + _encode_varint(timestamp_ms))
        for timestamp_ms, value in samples
    ]
    return b"".join(fields)


def _encode_field(field_number, payload):
    """Encode a length-delimited protobuf field."""
    return _encode_varint(field_number << 3 | 2) + _encode_varint(len(payload)) + payload


def _encode_varint(number):
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
