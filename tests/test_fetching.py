"""Where images come from: archives, the download and the demo."""

import functools
import hashlib
import http.server
import io
import os
import resource
import threading
import zipfile
from collections import Counter

import numpy as np
import pytest

from roadsigns.core.errors import UserError
from roadsigns.ingest import archives, demo, gtsrb
from tests.conftest import run


@pytest.mark.parametrize("kind", ["outside", "large", "total", "nested"])
def test_archives_past_the_limits_are_refused_under_a_cap(tmp_path, kind):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for index in range(70):
            archive.writestr("../escaped.png" if kind == "outside" and not index else f"a/{index}.png", b"x")
            archive.filelist[-1].file_size = {"large": 3, "total": 1}.get(
                kind, 0
            ) * archives.MAX_FILE_BYTES or 1
    for _ in range(4 if kind == "nested" else 0):
        inner, buffer = buffer, io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("inner.zip", inner.getvalue())
    (tmp_path / "data.zip").write_bytes(buffer.getvalue())
    cap = functools.partial(resource.setrlimit, resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    done = run("roadsigns", "audit", "data.zip", cwd=tmp_path, code=1, timeout=60, preexec_fn=cap)
    assert {"outside": "outside the", "large": "over 1 GiB", "total": "64 GiB", "nested": "nests"}[
        kind
    ] in done.stderr
    assert os.listdir(tmp_path) == ["data.zip"]


def test_download_checks_survives_a_cut_and_happens_once(tmp_path):
    content, requests = os.urandom(50_000), []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[:999] if len(requests) == 1 else content)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url, checksums = (
            f"http://127.0.0.1:{server.server_port}/",
            {"a.zip": hashlib.md5(content).hexdigest()},
        )
        with pytest.raises(UserError, match="Could not download"):
            gtsrb.download(tmp_path, url, checksums)
        assert not os.listdir(tmp_path)
        for _ in range(2):
            assert (gtsrb.download(tmp_path, url, checksums) / "a.zip").read_bytes() == content
        server.shutdown()
    assert requests == ["/a.zip"] * 2


def test_the_demo_has_its_stated_shape_and_follows_its_seed():
    first, again, other = (demo.draw(seed).samples for seed in (0, 0, 1))
    assert Counter(sample.split for sample in first) == {"train": 888, "test": 200}
    assert len({sample.label for sample in first}) == 20
    assert np.array_equal(first[5].pixels, again[5].pixels)
    assert not np.array_equal(first[5].pixels, other[5].pixels)
    for left, right in demo.MIRROR:
        assert np.abs(demo.drawing(left)[:, ::-1].astype(int) - demo.drawing(right)).mean() < 4
