from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Invitation(_message.Message):
    __slots__ = ("site", "control_address", "enrol_address", "authority", "secret")
    SITE_FIELD_NUMBER: _ClassVar[int]
    CONTROL_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    ENROL_ADDRESS_FIELD_NUMBER: _ClassVar[int]
    AUTHORITY_FIELD_NUMBER: _ClassVar[int]
    SECRET_FIELD_NUMBER: _ClassVar[int]
    site: str
    control_address: str
    enrol_address: str
    authority: bytes
    secret: bytes
    def __init__(self, site: _Optional[str] = ..., control_address: _Optional[str] = ..., enrol_address: _Optional[str] = ..., authority: _Optional[bytes] = ..., secret: _Optional[bytes] = ...) -> None: ...

class EnrolRequest(_message.Message):
    __slots__ = ("secret", "signing_request")
    SECRET_FIELD_NUMBER: _ClassVar[int]
    SIGNING_REQUEST_FIELD_NUMBER: _ClassVar[int]
    secret: bytes
    signing_request: bytes
    def __init__(self, secret: _Optional[bytes] = ..., signing_request: _Optional[bytes] = ...) -> None: ...

class Certificate(_message.Message):
    __slots__ = ("pem",)
    PEM_FIELD_NUMBER: _ClassVar[int]
    pem: bytes
    def __init__(self, pem: _Optional[bytes] = ...) -> None: ...

class CheckRequest(_message.Message):
    __slots__ = ("proof", "address", "trusted")
    PROOF_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    TRUSTED_FIELD_NUMBER: _ClassVar[int]
    proof: EnrolRequest
    address: str
    trusted: bytes
    def __init__(self, proof: _Optional[_Union[EnrolRequest, _Mapping]] = ..., address: _Optional[str] = ..., trusted: _Optional[bytes] = ...) -> None: ...

class CheckReply(_message.Message):
    __slots__ = ("reachable", "address")
    REACHABLE_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    reachable: bool
    address: str
    def __init__(self, reachable: bool = ..., address: _Optional[str] = ...) -> None: ...

class Status(_message.Message):
    __slots__ = ("protocol", "address", "data_epoch", "problem", "model_version", "model_digest", "progress")
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    DATA_EPOCH_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    MODEL_DIGEST_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    protocol: int
    address: str
    data_epoch: int
    problem: str
    model_version: int
    model_digest: str
    progress: Progress
    def __init__(self, protocol: _Optional[int] = ..., address: _Optional[str] = ..., data_epoch: _Optional[int] = ..., problem: _Optional[str] = ..., model_version: _Optional[int] = ..., model_digest: _Optional[str] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("attempt", "phase", "mask_key", "sum_kind", "sums", "steps", "bytes_sent", "has_checkpoint", "failure", "blamed", "result", "mmd_before", "mmd_after")
    class Phase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        PREPARING: _ClassVar[Progress.Phase]
        READY: _ClassVar[Progress.Phase]
        RUNNING: _ClassVar[Progress.Phase]
        DONE: _ClassVar[Progress.Phase]
        FAILED: _ClassVar[Progress.Phase]
    PREPARING: Progress.Phase
    READY: Progress.Phase
    RUNNING: Progress.Phase
    DONE: Progress.Phase
    FAILED: Progress.Phase
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    PHASE_FIELD_NUMBER: _ClassVar[int]
    MASK_KEY_FIELD_NUMBER: _ClassVar[int]
    SUM_KIND_FIELD_NUMBER: _ClassVar[int]
    SUMS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    BYTES_SENT_FIELD_NUMBER: _ClassVar[int]
    HAS_CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    BLAMED_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    MMD_BEFORE_FIELD_NUMBER: _ClassVar[int]
    MMD_AFTER_FIELD_NUMBER: _ClassVar[int]
    attempt: int
    phase: Progress.Phase
    mask_key: bytes
    sum_kind: str
    sums: int
    steps: int
    bytes_sent: int
    has_checkpoint: bool
    failure: str
    blamed: str
    result: str
    mmd_before: float
    mmd_after: float
    def __init__(self, attempt: _Optional[int] = ..., phase: _Optional[_Union[Progress.Phase, str]] = ..., mask_key: _Optional[bytes] = ..., sum_kind: _Optional[str] = ..., sums: _Optional[int] = ..., steps: _Optional[int] = ..., bytes_sent: _Optional[int] = ..., has_checkpoint: bool = ..., failure: _Optional[str] = ..., blamed: _Optional[str] = ..., result: _Optional[str] = ..., mmd_before: _Optional[float] = ..., mmd_after: _Optional[float] = ...) -> None: ...

class Directive(_message.Message):
    __slots__ = ("protocol", "attempt", "publication")
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    PUBLICATION_FIELD_NUMBER: _ClassVar[int]
    protocol: int
    attempt: Attempt
    publication: Publication
    def __init__(self, protocol: _Optional[int] = ..., attempt: _Optional[_Union[Attempt, _Mapping]] = ..., publication: _Optional[_Union[Publication, _Mapping]] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("id", "run", "stage", "settings", "model", "reference", "plan")
    class Stage(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        FIT: _ClassVar[Attempt.Stage]
        REFERENCE: _ClassVar[Attempt.Stage]
        ASSESS: _ClassVar[Attempt.Stage]
        SETTLE: _ClassVar[Attempt.Stage]
    FIT: Attempt.Stage
    REFERENCE: Attempt.Stage
    ASSESS: Attempt.Stage
    SETTLE: Attempt.Stage
    ID_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    id: int
    run: int
    stage: Attempt.Stage
    settings: str
    model: str
    reference: str
    plan: Plan
    def __init__(self, id: _Optional[int] = ..., run: _Optional[int] = ..., stage: _Optional[_Union[Attempt.Stage, str]] = ..., settings: _Optional[str] = ..., model: _Optional[str] = ..., reference: _Optional[str] = ..., plan: _Optional[_Union[Plan, _Mapping]] = ...) -> None: ...

class Plan(_message.Message):
    __slots__ = ("members", "links", "schedule", "leader", "resume")
    class Member(_message.Message):
        __slots__ = ("site", "address", "key_id", "mask_key")
        SITE_FIELD_NUMBER: _ClassVar[int]
        ADDRESS_FIELD_NUMBER: _ClassVar[int]
        KEY_ID_FIELD_NUMBER: _ClassVar[int]
        MASK_KEY_FIELD_NUMBER: _ClassVar[int]
        site: str
        address: str
        key_id: str
        mask_key: bytes
        def __init__(self, site: _Optional[str] = ..., address: _Optional[str] = ..., key_id: _Optional[str] = ..., mask_key: _Optional[bytes] = ...) -> None: ...
    class Link(_message.Message):
        __slots__ = ("a", "b")
        A_FIELD_NUMBER: _ClassVar[int]
        B_FIELD_NUMBER: _ClassVar[int]
        a: int
        b: int
        def __init__(self, a: _Optional[int] = ..., b: _Optional[int] = ...) -> None: ...
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    LINKS_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    LEADER_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[Plan.Member]
    links: _containers.RepeatedCompositeFieldContainer[Plan.Link]
    schedule: _containers.RepeatedScalarFieldContainer[float]
    leader: str
    resume: bool
    def __init__(self, members: _Optional[_Iterable[_Union[Plan.Member, _Mapping]]] = ..., links: _Optional[_Iterable[_Union[Plan.Link, _Mapping]]] = ..., schedule: _Optional[_Iterable[float]] = ..., leader: _Optional[str] = ..., resume: bool = ...) -> None: ...

class Publication(_message.Message):
    __slots__ = ("model", "reference", "summary")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    model: str
    reference: str
    summary: str
    def __init__(self, model: _Optional[str] = ..., reference: _Optional[str] = ..., summary: _Optional[str] = ...) -> None: ...
