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
    __slots__ = ("protocol", "address", "data_epoch", "problem", "model_version", "model_digest", "progress", "limits", "ledger", "months", "draft_version")
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    DATA_EPOCH_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    MODEL_DIGEST_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    MONTHS_FIELD_NUMBER: _ClassVar[int]
    DRAFT_VERSION_FIELD_NUMBER: _ClassVar[int]
    protocol: int
    address: str
    data_epoch: int
    problem: str
    model_version: int
    model_digest: str
    progress: Progress
    limits: str
    ledger: str
    months: _containers.RepeatedScalarFieldContainer[int]
    draft_version: int
    def __init__(self, protocol: _Optional[int] = ..., address: _Optional[str] = ..., data_epoch: _Optional[int] = ..., problem: _Optional[str] = ..., model_version: _Optional[int] = ..., model_digest: _Optional[str] = ..., progress: _Optional[_Union[Progress, _Mapping]] = ..., limits: _Optional[str] = ..., ledger: _Optional[str] = ..., months: _Optional[_Iterable[int]] = ..., draft_version: _Optional[int] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("attempt", "phase", "mask_key", "sum_kind", "sums", "steps", "bytes_sent", "has_groundwork", "failure", "blamed", "result", "asking", "months", "rows_mark")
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
    HAS_GROUNDWORK_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    BLAMED_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    ASKING_FIELD_NUMBER: _ClassVar[int]
    MONTHS_FIELD_NUMBER: _ClassVar[int]
    ROWS_MARK_FIELD_NUMBER: _ClassVar[int]
    attempt: int
    phase: Progress.Phase
    mask_key: bytes
    sum_kind: str
    sums: int
    steps: int
    bytes_sent: int
    has_groundwork: bool
    failure: str
    blamed: str
    result: str
    asking: bool
    months: _containers.RepeatedScalarFieldContainer[int]
    rows_mark: bytes
    def __init__(self, attempt: _Optional[int] = ..., phase: _Optional[_Union[Progress.Phase, str]] = ..., mask_key: _Optional[bytes] = ..., sum_kind: _Optional[str] = ..., sums: _Optional[int] = ..., steps: _Optional[int] = ..., bytes_sent: _Optional[int] = ..., has_groundwork: bool = ..., failure: _Optional[str] = ..., blamed: _Optional[str] = ..., result: _Optional[str] = ..., asking: bool = ..., months: _Optional[_Iterable[int]] = ..., rows_mark: _Optional[bytes] = ...) -> None: ...

class Directive(_message.Message):
    __slots__ = ("protocol", "attempt", "publication", "draft_version", "draft", "ledger")
    PROTOCOL_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    PUBLICATION_FIELD_NUMBER: _ClassVar[int]
    DRAFT_VERSION_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    LEDGER_FIELD_NUMBER: _ClassVar[int]
    protocol: int
    attempt: Attempt
    publication: Publication
    draft_version: int
    draft: Publication
    ledger: str
    def __init__(self, protocol: _Optional[int] = ..., attempt: _Optional[_Union[Attempt, _Mapping]] = ..., publication: _Optional[_Union[Publication, _Mapping]] = ..., draft_version: _Optional[int] = ..., draft: _Optional[_Union[Publication, _Mapping]] = ..., ledger: _Optional[str] = ...) -> None: ...

class Attempt(_message.Message):
    __slots__ = ("id", "run", "settings", "model", "plan", "stage", "epsilon", "by_size", "founder")
    ID_FIELD_NUMBER: _ClassVar[int]
    RUN_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    EPSILON_FIELD_NUMBER: _ClassVar[int]
    BY_SIZE_FIELD_NUMBER: _ClassVar[int]
    FOUNDER_FIELD_NUMBER: _ClassVar[int]
    id: int
    run: int
    settings: str
    model: str
    plan: Plan
    stage: str
    epsilon: float
    by_size: bool
    founder: bool
    def __init__(self, id: _Optional[int] = ..., run: _Optional[int] = ..., settings: _Optional[str] = ..., model: _Optional[str] = ..., plan: _Optional[_Union[Plan, _Mapping]] = ..., stage: _Optional[str] = ..., epsilon: _Optional[float] = ..., by_size: bool = ..., founder: bool = ...) -> None: ...

class Plan(_message.Message):
    __slots__ = ("members", "links", "schedule", "leader", "resume", "salt", "enrolled")
    class Member(_message.Message):
        __slots__ = ("site", "address", "key_id", "mask_key", "months", "rows_mark")
        SITE_FIELD_NUMBER: _ClassVar[int]
        ADDRESS_FIELD_NUMBER: _ClassVar[int]
        KEY_ID_FIELD_NUMBER: _ClassVar[int]
        MASK_KEY_FIELD_NUMBER: _ClassVar[int]
        MONTHS_FIELD_NUMBER: _ClassVar[int]
        ROWS_MARK_FIELD_NUMBER: _ClassVar[int]
        site: str
        address: str
        key_id: str
        mask_key: bytes
        months: _containers.RepeatedScalarFieldContainer[int]
        rows_mark: bytes
        def __init__(self, site: _Optional[str] = ..., address: _Optional[str] = ..., key_id: _Optional[str] = ..., mask_key: _Optional[bytes] = ..., months: _Optional[_Iterable[int]] = ..., rows_mark: _Optional[bytes] = ...) -> None: ...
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
    SALT_FIELD_NUMBER: _ClassVar[int]
    ENROLLED_FIELD_NUMBER: _ClassVar[int]
    members: _containers.RepeatedCompositeFieldContainer[Plan.Member]
    links: _containers.RepeatedCompositeFieldContainer[Plan.Link]
    schedule: _containers.RepeatedScalarFieldContainer[float]
    leader: str
    resume: bool
    salt: bytes
    enrolled: int
    def __init__(self, members: _Optional[_Iterable[_Union[Plan.Member, _Mapping]]] = ..., links: _Optional[_Iterable[_Union[Plan.Link, _Mapping]]] = ..., schedule: _Optional[_Iterable[float]] = ..., leader: _Optional[str] = ..., resume: bool = ..., salt: _Optional[bytes] = ..., enrolled: _Optional[int] = ...) -> None: ...

class Publication(_message.Message):
    __slots__ = ("model", "summary", "founder")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    FOUNDER_FIELD_NUMBER: _ClassVar[int]
    model: str
    summary: str
    founder: bool
    def __init__(self, model: _Optional[str] = ..., summary: _Optional[str] = ..., founder: bool = ...) -> None: ...
