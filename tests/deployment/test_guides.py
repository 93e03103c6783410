"""The operator's and the site's guide, followed word for word on hosts that share only a switch."""

import contextlib
import json
import re
import shutil
import sys
from pathlib import Path

import psutil
import pytest

from loadmesh_coordinator.settings import CoordinatorSettings
from loadmesh_node.settings import NodeSettings
from tests.data import ROOT
from tests.deployment.machines import PATH, Machine
from tests.namespaces import Network
from tests.services import rows, until
from tests.synthetic import write_site

FOUNDERS = ["basel", "bern", "geneva"]
HOME = "/home/admin"
RESULTS = "/var/lib/loadmesh-node/results"


class Guide:
    """The shell blocks under each heading. Each is taken once, in its order, so what is left was not run."""

    def __init__(self, name):
        self.text = (ROOT / "docs" / name).read_text()
        sections = (section.partition("\n") for section in self.text.split("\n## "))
        self._blocks = {title: re.findall(r"```sh\n(.*?)```", body, re.DOTALL) for title, _, body in sections}

    def follow(self, title, *hosts):
        block = self._blocks[title].pop(0)
        return "".join(host.run(block) for host in hosts)

    @property
    def left(self):
        return [title for title, blocks in self._blocks.items() if blocks]


class Host(Machine):
    """As it is after the guides' Install, which needs a package index."""

    def __init__(self, network, name, folder):
        super().__init__(network, name, folder / name, {"coordinator.example.org": network.address("operator")})
        self.home = self.path(HOME)
        self.home.mkdir(mode=0o700)
        self.path("/opt/loadmesh").symlink_to(sys.prefix)
        stand_in = Path(__file__).with_name("systemctl.py")
        self.write("/opt/systemd/systemctl", f'#!/bin/sh\nexec {sys.executable} {stand_in} "$@"\n')
        self.path("/opt/systemd/systemctl").chmod(0o755)

    def run(self, script):
        return self.shell(script, {"HOME": HOME, "PATH": f"/opt/systemd:/opt/loadmesh/bin:{PATH}"}, folder=HOME)

    def model(self):
        return json.loads(self.path(f"{RESULTS}/model.json").read_text())

    def switch_off(self):
        for file in self.path("/tmp").glob("*.pid"):
            with contextlib.suppress(psutil.NoSuchProcess):
                psutil.Process(int(file.read_text())).kill()


@pytest.fixture
def hosts(tmp_path):
    with Network(["operator", *FOUNDERS, "zurich"]) as network, contextlib.ExitStack() as stack:
        made = {name: Host(network, name, tmp_path) for name in network.hosts}
        for host in made.values():
            stack.callback(host.switch_off)
        yield made


def test_following_both_guides_gives_a_working_federation(hosts):
    operators, sites = Guide("operator.md"), Guide("site.md")
    operator, basel, bern, geneva, zurich = hosts.values()

    def hand_over(*names):
        for name in names:
            shutil.copy(operator.home / f"{name}.token", hosts[name].home / "site.token")
            write_site(hosts[name].path("/srv/readings"), name, 500, seed=list(hosts).index(name))

    operators.follow("Start the coordinator", operator)
    operators.follow("Invite the founders", operator)
    operators.follow("Limit the links", operator)
    hand_over(*FOUNDERS)
    for title in ("Set up", "Check", "Start"):
        sites.follow(title, basel, bern, geneva)
    operators.follow("Fit the first model", operator)
    first = json.loads((operator.home / "model" / "model.json").read_text())
    assert first["sites"] == FOUNDERS

    operators.follow("Add a site", operator)
    hand_over("zurich")
    for title in ("Set up", "Check", "Start"):
        Guide("site.md").follow(title, zurich)
    operators.follow("Add a site", operator)
    assert zurich.model()["transferred"] == ["zurich"]
    assert "synthetic-zurich-000" in sites.follow("Results", zurich)
    assert "loadmesh_node_model_version 2.0" in sites.follow("Watch it", zurich)
    assert 'loadmesh_nodes{state="ready"} 4.0' in operators.follow("Watch it", operator)

    sites.follow("Back up", basel)
    operators.follow("Back up", operator)
    # A node that is starting writes its results, so it is stopped before they are taken away.
    basel.run("systemctl stop loadmesh-node")
    shutil.rmtree(basel.path(RESULTS))
    sites.follow("Restore", basel)
    operator.run("loadmesh nodes --wait-for 4")
    until(basel.path(f"{RESULTS}/labels.csv").exists)
    assert len(rows(basel.path(f"{RESULTS}/labels.csv"))) == 500

    operators.follow("Every month", operator)
    until(lambda: bern.model()["version"] == 3)
    operators.follow("Restore", operator)
    until(lambda: bern.model()["version"] == 2)

    (operator.home / ".config" / "loadmesh" / "operator.json").unlink()
    operators.follow("Replace a lost admin token", operator)
    operators.follow("Remove a site", operator)
    until(lambda: zurich.model()["sites"] == bern.model()["sites"] == ["basel", "bern", "zurich"])
    assert zurich.model()["centres"] == bern.model()["centres"]

    operator.run("loadmesh invite geneva > geneva.token")
    hand_over("geneva")
    sites.follow("Return after a removal", geneva)
    operator.run("loadmesh nodes --wait-for 4")
    assert geneva.model()["transferred"] == ["geneva", "zurich"]
    assert operators.left == sites.left == ["Install", "Upgrade"]
    if shutil.which("systemd-analyze"):
        for host in (operator, zurich):
            assert host.run("systemd-analyze verify --man=no /etc/systemd/system/*.service 2>&1") == ""


@pytest.mark.parametrize(("guide", "settings"), [("operator.md", CoordinatorSettings), ("site.md", NodeSettings)])
def test_a_guide_lists_exactly_the_settings_of_its_service(guide, settings):
    table = Guide(guide).text.partition("\n## Settings\n")[2]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", table, re.MULTILINE)))
    assert sorted(listed) == sorted(settings.model_fields)
