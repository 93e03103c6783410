from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class Frame(_message.Message):
    __slots__ = ("protocol", "attempt", "step", "values", "awaiting")
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    AWAITING_FIELD_NUMBER: _ClassVar[int]
    protocol: int
    attempt: int
    step: int
    values: bytes
    awaiting: int
    def __init__(self, protocol: _Optional[int] = ..., attempt: _Optional[int] = ..., step: _Optional[int] = ..., values: _Optional[bytes] = ..., awaiting: _Optional[int] = ...) -> None: ...
