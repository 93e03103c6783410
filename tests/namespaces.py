"""Hosts on a private switch, as Linux network namespaces. No route leads out of it."""

import os
import secrets
import shutil
import subprocess

import pytest


class Network:
    """Each host has `eth0` and a loopback of its own. At the switch, a host's cable is `port(host)`.

    Entering it skips the test where namespaces cannot be made.
    """

    def __init__(self, hosts):
        self.hosts = list(hosts)
        self._prefix = f"loadmesh-{secrets.token_hex(4)}"
        self._made = []

    def address(self, host):
        return f"10.77.0.{self.hosts.index(host) + 1}"

    def port(self, host):
        return f"port{self.hosts.index(host)}"

    def command(self, host):
        """The start of a command line that becomes a program on `host`, or with None, on the switch."""
        return ["ip", "netns", "exec", self._namespace(host)]

    def drop_inbound(self, host):
        """No port below the range that clients use can answer, so a dial times out, as at a firewall."""
        self._ip(host, "rule add ipproto tcp sport 1-32767 blackhole")

    def reach_only(self, host, other):
        self._ip(host, "route replace blackhole 10.77.0.0/24")
        self._ip(host, f"route add {self.address(other)} dev eth0")

    def __enter__(self):
        if not shutil.which("ip") or os.geteuid() != 0:
            pytest.skip("network namespaces need Linux, root and iproute2")
        try:
            self._add_switch()
            for host in self.hosts:
                self._add_host(host)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        while self._made:
            subprocess.run(["ip", "netns", "delete", self._made.pop()], check=False)

    def _namespace(self, host):
        return f"{self._prefix}-{'switch' if host is None else self.hosts.index(host)}"

    def _add_switch(self):
        try:
            self._add_namespace(None)
            self._ip(None, "link add name switch up type bridge")
        except subprocess.CalledProcessError as error:
            pytest.skip(f"this machine allows no network namespace with a bridge: {error.stderr.strip()}")

    def _add_host(self, host):
        self._add_namespace(host)
        self._ip(None, f"link add name {self.port(host)} type veth peer name eth0 netns {self._namespace(host)}")
        self._ip(None, f"link set dev {self.port(host)} master switch up")
        self._ip(host, f"address add {self.address(host)}/24 dev eth0")
        self._ip(host, "link set dev eth0 up")

    def _add_namespace(self, host):
        subprocess.run(["ip", "netns", "add", self._namespace(host)], check=True, capture_output=True, text=True)
        self._made.append(self._namespace(host))
        self._ip(host, "link set dev lo up")

    def _ip(self, host, line):
        subprocess.run(["ip", "-n", self._namespace(host), *line.split()], check=True, capture_output=True, text=True)
