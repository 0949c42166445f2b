import socket
import subprocess
import threading
from contextlib import nullcontext

import paramiko
import pytest
from cryptography.hazmat.primitives import serialization

from harness.core.device import Device
from harness.core.errors import LabError, UsageError
from harness.devices.connect import connect, open_link
from harness.devices.ssh_config import route
from harness.lab.packages import fetch


@pytest.fixture(autouse=True)
def dot_ssh(running_lab, tmp_path, monkeypatch):
    programs = fetch()  # found before HOME moves
    monkeypatch.setenv("HARNESS_CACHE", str(programs.folder.parent.parent))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    (tmp_path / ".ssh").mkdir()
    return tmp_path / ".ssh"


@pytest.fixture
def board(lab):
    return lab["small-board"]


def block(alias, device, *more):
    lines = [f"HostName {device.host}", f"Port {device.port}", f"User {device.user}"]
    lines += [f"IdentityFile {device.key}", f"UserKnownHostsFile {device.known_hosts}", *more]
    return f"Host {alias}\n" + "".join(f"  {line}\n" for line in lines)


def unit_at(host):
    with connect(Device(name="board", transport="ssh", host=host)) as connection:
        return connection.facts.unit


def test_the_users_config_is_followed_through_includes_and_a_jump_host(lab, dot_ssh):
    (dot_ssh / "config").write_text("Include lab.d/*\n" + block("door", lab["loongarch-board"]))
    (dot_ssh / "lab.d").mkdir()
    (dot_ssh / "lab.d/boards").write_text(block("rk", lab["small-board"], "ProxyJump door"))
    hops = route(Device(name="board", transport="ssh", host="rk"))
    assert [hop.port for hop in hops] == [lab["loongarch-board"].port, lab["small-board"].port]
    assert unit_at("rk") == "small-board"


def test_a_proxy_command_is_used(board, dot_ssh):
    relay = f"ProxyCommand {fetch().busybox()} nc 127.0.0.1 %p"
    (dot_ssh / "config").write_text(block("rk", board, relay))
    assert unit_at("rk") == "small-board"


def test_jump_hosts_in_a_circle_are_refused(dot_ssh):
    (dot_ssh / "config").write_text("Host *\n  ProxyJump door\n")
    with pytest.raises(UsageError, match="circle"):
        route(Device(name="board", transport="ssh", host="rk"))


def test_an_unknown_host_is_refused_unless_the_user_accepts_new_ones(board, dot_ssh):
    with pytest.raises(LabError, match="Log in once"):
        connect(board.but(known_hosts=None))
    assert not (dot_ssh / "known_hosts").exists()
    (dot_ssh / "config").write_text("StrictHostKeyChecking accept-new\n")
    connect(board.but(known_hosts=None)).close()
    assert (dot_ssh / "known_hosts").read_text() == board.known_hosts.read_text()


def test_a_changed_host_key_is_always_refused(lab, board, dot_ssh):
    (dot_ssh / "config").write_text("StrictHostKeyChecking no\n")
    other = lab["arm64-board"].known_hosts.read_text().split(maxsplit=1)[1]
    (dot_ssh / "known_hosts").write_text(f"[127.0.0.1]:{board.port} {other}")
    with pytest.raises(LabError, match=r"host key .* changed"):
        connect(board.but(known_hosts=None))


def test_hashed_hosts_are_found_among_lines_of_other_kinds(board, dot_ssh):
    host, key = board.known_hosts.read_text().split(maxsplit=1)
    hashed = paramiko.HostKeys.hash_host(host)
    (dot_ssh / "known_hosts").write_text(f"# a\n\n@cert-authority *.lab {key}{hashed} {key}")
    connect(board.but(known_hosts=None)).close()


@pytest.mark.parametrize(
    ("lines", "refusal"),
    [
        ("{host} {key}\n{host} {other}", None),
        ("[127.0.0.*]:*,!elsewhere \t {key} a comment", None),
        ("127.0.0.1 {key}", None),
        ("127.0.0.1 {other}", "is not in"),
        ("*,!{host},!127.0.0.1 {key}", "is not in"),
        ("#old,{host} {key}\n|1|short|salt {key}", "is not in"),
        ("{host} {key}\n@revoked * {key}", "is revoked"),
    ],
)
def test_known_hosts_mean_what_they_do_to_ssh(lab, board, require, dot_ssh, lines, refusal):
    host, key = board.known_hosts.read_text().strip().split(maxsplit=1)
    other = lab["arm64-board"].known_hosts.read_text().strip().split(maxsplit=1)[1]
    board = board.but(known_hosts=dot_ssh / "known_hosts")
    board.known_hosts.write_text(lines.format(host=host, key=key, other=other) + "\n")
    (dot_ssh / "theirs").write_text(block("rk", board, "BatchMode yes", "UpdateHostKeys no"))
    ssh = subprocess.run([require("ssh"), "-nqF", dot_ssh / "theirs", "rk", "true"])
    assert bool(ssh.returncode) == bool(refusal)
    with pytest.raises(LabError, match=refusal) if refusal else nullcontext():
        connect(board).close()


def test_match_lines_see_the_entrys_own_user_and_a_mistake_is_named(dot_ssh, require):
    require("ssh")
    (dot_ssh / "config").write_text("Match user ci\n  Port 2201\n")
    ports = [route(Device(name="b", transport="ssh", host=it))[0].port for it in ("ci@b", "me@b")]
    assert ports == [2201, 22]
    (dot_ssh / "config").write_text("Host rk\n  Prot 22\n")
    with pytest.raises(UsageError, match=r"config: line 2.*prot"):
        route(Device(name="board", transport="ssh", host="rk"))


def test_plain_files_are_read_without_opensshs_client(board, dot_ssh, monkeypatch):
    known = dot_ssh / "known_hosts"
    known.write_text(board.known_hosts.read_text())
    (dot_ssh / "config").write_text(block("rk", board.but(known_hosts=known)))
    monkeypatch.setenv("PATH", "")
    assert unit_at("rk") == "small-board"
    known.write_text(f"{known.read_text()}@revoked {known.read_text()}")
    with pytest.raises(UsageError, match="openssh-client"):
        unit_at("rk")


def test_a_new_key_gets_a_line_of_its_own(board, dot_ssh):
    (dot_ssh / "config").write_text("StrictHostKeyChecking no\n")
    (dot_ssh / "known_hosts").write_text("# no line end")
    connect(board.but(known_hosts=None)).close()
    assert (dot_ssh / "known_hosts").read_text().endswith(f"\n{board.known_hosts.read_text()}")


def test_comments_quotes_tokens_and_rival_proxies_are_read_as_by_ssh(dot_ssh):
    (dot_ssh / "config").write_text(
        """Host rk  # not pi
          HostName rk.lab # the rack
          Port 22
          UserKnownHostsFile "%d/my hosts#1"
          ProxyCommand relay %n %r@%h:%p 100%%
        Host *
          ProxyJump door"""
    )
    (hop,) = route(Device(name="board", transport="ssh", host="ci@rk", port=2222))
    assert hop.proxy_command == "relay rk ci@rk.lab:2222 100%"
    assert hop.known_hosts[0] == dot_ssh.parent / "my hosts#1"


def test_a_board_with_an_empty_password_lets_us_in(dot_ssh):
    class Open(paramiko.ServerInterface):
        def check_auth_none(self, username):
            return paramiko.AUTH_SUCCESSFUL

    def serve():
        transport = paramiko.Transport(listener.accept()[0])
        transport.add_server_key(paramiko.ECDSAKey.generate())
        transport.start_server(server=Open())

    (dot_ssh / "config").write_text("StrictHostKeyChecking no\nUserKnownHostsFile none\n")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        port = listener.getsockname()[1]
        open_link(Device(name="board", transport="ssh", host="127.0.0.1", port=port)).close()


def test_a_wrong_key_is_unauthorized_and_a_missing_one_is_a_mistake(lab, board, tmp_path):
    with pytest.raises(LabError, match="refused the login") as error:
        connect(board.but(key=lab["arm64-board"].key))
    assert error.value.kind == "device-unauthorized"
    with pytest.raises(UsageError, match="there is no key"):
        connect(board.but(key=tmp_path / "none"))


def test_a_passphrase_comes_from_the_variable_that_the_entry_names(board, tmp_path, monkeypatch):
    key = serialization.load_ssh_private_key(board.key.read_bytes(), None)
    form = serialization.PrivateFormat.OpenSSH
    locked = form.encryption_builder().kdf_rounds(1).build(b"sesame")
    (tmp_path / "locked").write_bytes(key.private_bytes(serialization.Encoding.PEM, form, locked))
    device = board.but(key=tmp_path / "locked", password_env="BOARD_SECRET")
    with pytest.raises(UsageError, match="set BOARD_SECRET"):
        connect(device)
    monkeypatch.setenv("BOARD_SECRET", "sesame")
    connect(device).close()


def test_a_key_in_the_agent_is_used(board, require, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    monkeypatch.setenv("SSH_AUTH_SOCK", "agent")
    command = [require("ssh-agent"), "-D", "-a", "agent"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as agent:
        try:
            agent.stdout.readline()
            subprocess.run([require("ssh-add"), "-q", board.key], check=True)
            connect(board.but(key=None)).close()
        finally:
            agent.terminate()


@pytest.mark.parametrize("listening", [False, True])
def test_a_closed_port_and_a_silent_one_are_unreachable(board, monkeypatch, listening):
    monkeypatch.setattr("harness.devices.ssh._DIAL_DEADLINE", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        with pytest.raises(LabError, match="cannot reach") as error:
            connect(board.but(port=ours.getsockname()[1]))
    assert error.value.kind == "device-unreachable"
