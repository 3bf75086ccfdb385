"""Remember, inject and supersede, in a throwaway store."""

import os
import shlex
import subprocess
import sys
import tempfile


def memtool(*args):
    print(f"\n$ {shlex.join(['memtool', *args])}", flush=True)
    subprocess.run([sys.executable, "-m", "memtool", *args], check=True, cwd=folder)


sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would not take Chinese
with tempfile.TemporaryDirectory() as folder:
    os.environ["MEMTOOL_HOME"] = os.path.join(folder, "store")
    memtool("init")
    memtool(
        "add", "Payment callbacks retry three times, then go to a person.", "--title", "Retries"
    )
    memtool("add", "接口鉴权统一走新网关，旧网关只保留灰度流量")
    memtool("inject", "how should the new service authenticate?")
    memtool("inject", "write a haiku about rain")
    print("(nothing is relevant, so nothing is printed)")
    memtool(
        "supersede", "retries", "Payment callbacks retry five times.", "--reason", "the bank asked"
    )
    memtool("inject", "the payment callback failed, do we retry?")
    memtool("history", "retries")
