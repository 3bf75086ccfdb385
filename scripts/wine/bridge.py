"""Run a command under Wine, and meanwhile run Linux's git for each git.exe that it starts.

The bridge listens on loopback, and answers only callers that have its token. A message is a letter,
a four-byte length and the data. git.exe sends T (the token), an A for each argument, an E for each
variable and D (the folder), all in UTF-16, and then 0 (stdin). It gets 1, 2 and X (the status).
"""

import os
import re
import secrets
import socket
import socketserver
import struct
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

TOKEN = secrets.token_hex(16)
DRIVES = {"C": os.path.realpath(os.environ["WINEPREFIX"]) + "/drive_c", "Z": ""}
HEADER = struct.Struct("<cI")
COMMANDS_THAT_PRINT_PATHS = {"rev-parse", "worktree", "config", "remote"}


def linux_form(text):
    """Return an argument or a value, with the Windows path that it may be translated."""
    match = re.fullmatch(r"([\w.-]+=)?([CZ]):([\\/].*)", text, re.IGNORECASE)
    if not match:
        return text
    option, drive, path = match.groups("")
    return option + DRIVES[drive.upper()] + path.replace("\\", "/")


def translate_file(file):
    """Translate the path that a file holds, if there is such a file."""
    if file.exists():
        file.write_text(linux_form(file.read_text()))


def windows_form(output):
    """Return git's output with its paths as Git for Windows prints them."""
    output = output.replace(DRIVES["C"].encode(), b"C:")
    return re.sub(rb"(?m)^(worktree )?/", rb"\1Z:/", output)


class Call(socketserver.StreamRequestHandler):
    def handle(self):
        if self.receive() != (b"T", TOKEN.encode("utf-16-le")):
            return
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        self.sending = threading.Lock()
        git = self.start_git()
        threading.Thread(target=self.copy_input, args=[git], daemon=True).start()
        errors = threading.Thread(target=self.copy_output, args=[b"2", git.stderr, bytes])
        errors.start()
        if COMMANDS_THAT_PRINT_PATHS.intersection(git.args):
            self.copy_output(b"1", git.stdout, windows_form)
        else:
            self.copy_output(b"1", git.stdout, bytes)
        errors.join()
        self.send(b"X", bytes([git.wait() % 256]))

    def start_git(self):
        # Git's hooks are not run, as Wine cannot mark a file as executable.
        command = ["git", "-c", "advice.ignoredHook=false"]
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        while True:
            kind, data = self.receive()
            text = data.decode("utf-16-le")
            if kind == b"A":
                command.append(linux_form(text))
            elif kind == b"E":
                name, _, value = text.partition("=")
                if name == "USERPROFILE":
                    environment["HOME"] = linux_form(value)
                elif name.startswith("GIT_") or name == "LANGUAGE":
                    environment[name] = linux_form(value)
            else:
                folder = linux_form(text)
                break
        if "GIT_OBJECT_DIRECTORY" in environment:
            translate_file(Path(environment["GIT_OBJECT_DIRECTORY"], "info", "alternates"))
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, cwd=folder, env=environment, stdin=pipe, stdout=pipe, stderr=pipe
        )

    def copy_input(self, git):
        with suppress(OSError, ValueError, struct.error), git.stdin:  # either side may stop early
            chunks = (data for _, data in iter(self.receive, (b"0", b"")))
            if "--stdin-paths" in git.args:
                paths = b"".join(chunks).decode().splitlines()
                chunks = [f"{linux_form(path)}\n".encode() for path in paths]
            for data in chunks:
                git.stdin.write(data)
                git.stdin.flush()

    def copy_output(self, kind, pipe, translate):
        with pipe:
            for data in iter(lambda: pipe.read1(16384), b""):
                self.send(kind, translate(data))

    def receive(self):
        kind, size = HEADER.unpack(self.rfile.read(HEADER.size))
        return kind, self.rfile.read(size)

    def send(self, kind, data):
        with self.sending, suppress(OSError):  # git.exe may have been ended
            self.wfile.write(HEADER.pack(kind, len(data)) + data)


def main():
    server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), Call)
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = {"BRIDGE_PORT": str(server.server_address[1]), "BRIDGE_TOKEN": TOKEN}
    sys.exit(subprocess.call(sys.argv[1:], env=os.environ | address))


if __name__ == "__main__":
    main()
