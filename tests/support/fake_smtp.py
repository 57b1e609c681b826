"""A mail server on loopback that keeps what it is sent."""

import email
import email.policy
import socketserver
import threading


class FakeSmtp(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Session)
        self.port = self.server_address[1]
        self.mails: list[email.message.EmailMessage] = []
        self.refusals: dict[str, str] = {}
        """The answer to any command that contains the key."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Session(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        self.wfile.write(b"220 ready\r\n")
        for line in map(bytes.decode, self.rfile):
            verb = line[:4].upper()
            answer = {"EHLO": "250-hello\r\n250 AUTH PLAIN", "AUTH": "235 ok", "QUIT": "221 bye"}.get(verb, "250 ok")
            if verb == "DATA":
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(part.removeprefix(b".") for part in iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(email.message_from_bytes(data, policy=email.policy.default))
            answer = next((said for word, said in self.server.refusals.items() if word in line), answer)
            self.wfile.write(f"{answer}\r\n".encode())
