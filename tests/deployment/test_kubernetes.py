"""The manifests, against Kubernetes' schemas and the services' own settings. No cluster runs them."""

import pytest
import yaml
from kubernetes_validate import ValidationError, validate

from loadmesh.wire.addresses import split
from loadmesh_coordinator.settings import CoordinatorSettings
from loadmesh_node.settings import NodeSettings
from tests.data import ROOT
from tests.deployment.containers import dockerfile

VERSION = "1.35"


def manifests(name):
    return list(yaml.safe_load_all((ROOT / "deploy" / "kubernetes" / f"{name}.yaml").read_text()))


@pytest.mark.parametrize("name", ["coordinator", "node"])
def test_a_manifest_fits_the_schema_and_a_misspelt_field_does_not(name):
    service, stateful_set = manifests(name)
    assert [validate(one, VERSION, strict=True) for one in (service, stateful_set)] == [VERSION] * 2
    stateful_set["spec"]["template"]["spec"]["containers"][0]["livenesProbe"] = {}
    with pytest.raises(ValidationError):
        validate(stateful_set, VERSION, strict=True)


@pytest.mark.parametrize(
    ("name", "kind", "listening"),
    [
        ("coordinator", CoordinatorSettings, {"control": "listen", "api": "api_listen"}),
        ("node", NodeSettings, {"monitor": "monitor"}),
    ],
)
def test_a_pod_is_not_root_keeps_its_state_and_names_the_ports_that_it_opens(name, kind, listening, monkeypatch):
    service, stateful_set = manifests(name)
    pod = stateful_set["spec"]["template"]["spec"]
    (container,) = pod["containers"]
    for variable in container["env"]:
        assert variable["name"].removeprefix("LOADMESH_").lower() in {*kind.model_fields, "api", "numba_cache_dir"}
        monkeypatch.setenv(variable["name"], variable.get("value", ""))
    settings = kind.gather()

    ports = {port["name"]: ("0.0.0.0", port["containerPort"]) for port in container["ports"]}
    assert ports == {port: split(getattr(settings, setting)) for port, setting in listening.items()}
    probed = {container[f"{probe}Probe"]["httpGet"]["port"] for probe in ("startup", "readiness", "liveness")}
    assert probed | {port["targetPort"] for port in service["spec"]["ports"]} == ports.keys()

    (claim,) = stateful_set["spec"]["volumeClaimTemplates"]
    mounts = {mount["name"]: mount["mountPath"] for mount in container["volumeMounts"]}
    assert settings.state.is_relative_to(mounts[claim["metadata"]["name"]])
    assert dockerfile("USER") == ["{runAsUser}:{runAsGroup}".format(**pod["securityContext"])]
