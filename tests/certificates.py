import shutil
import subprocess

import pytest
from manual import blocks


def self_signed(folder):
    """A certificate and its key, by the command in the docs. An HTTP client also wants the address in it."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    command = [*blocks("cluster.md", "sh")[0].split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "cert.pem", folder / "key.pem"
