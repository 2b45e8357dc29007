"""A home's own certificate authority, for servers that a test starts."""

import ssl

import trustme


class Authority:
    """It has signed a certificate for 127.0.0.1, which nothing trusts until `install`."""

    def __init__(self, folder, monkeypatch):
        self.monkeypatch, self.root, self.pem = monkeypatch, folder / "ca.pem", folder / "own.pem"
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.root)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.pem)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.pem)

    def install(self):
        """OpenSSL takes this file for the system's store."""
        self.monkeypatch.setenv("SSL_CERT_FILE", str(self.root))
