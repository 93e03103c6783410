"""The invitation token: one pasted word that says where the coordinator is, whom to trust, and a secret."""

import base64

from cryptography import x509
from google.protobuf.message import DecodeError

from loadmesh.errors import InputError
from loadmesh.wire.v1.control_pb2 import Invitation

_PREFIX = "lm1_"
SECRET_BYTES = 24


def encode_token(invitation: Invitation) -> str:
    return _PREFIX + base64.urlsafe_b64encode(invitation.SerializeToString()).decode().rstrip("=")


def decode_token(token: str) -> Invitation:
    """Mail programs wrap long lines, so white space is ignored."""
    word = "".join(token.split())
    try:
        invitation = Invitation.FromString(base64.urlsafe_b64decode(word.removeprefix(_PREFIX) + "=="))
        x509.load_der_x509_certificate(invitation.authority)
        if word.startswith(_PREFIX) and len(invitation.secret) == SECRET_BYTES:
            return invitation
    except (ValueError, DecodeError):
        pass
    raise InputError(f"The token is damaged or incomplete. Paste all of it; it starts with {_PREFIX}.")
