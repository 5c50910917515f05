"""A real one-node Slurm without accounting, on loopback, that runs from a scratch folder."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from ipaddress import ip_address
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest

from tests.installed import wait_until

CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_interval=1
MailProg=/bin/true
GresTypes=gpu
NodeName={host} NodeAddr={address} CPUs=8 RealMemory=64000 Gres=gpu:toy:1
PartitionName=main Nodes=ALL Default=YES
PartitionName=cards Nodes=ALL
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def _free_ports(address):
    with socket.create_server((address, 0)) as one, socket.create_server((address, 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


@contextmanager
def one_node():
    """Start Slurm, and point its commands at it. The test is skipped where that cannot be done."""
    path, host = os.pathsep.join([os.environ["PATH"], "/usr/sbin"]), socket.gethostname()
    if not all(
        shutil.which(name, path=path) for name in ("munged", "slurmctld", "slurmd", "squeue")
    ):
        pytest.skip("Slurm is not installed; `make slurm` installs it")
    # The daemons listen where this machine's name leads.
    if not ip_address(address := socket.gethostbyname(host)).is_loopback:
        pytest.skip(f"Slurm would not stay on loopback, as {host} is {address}")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # short, for the socket
        (folder / "key").write_bytes(os.urandom(128))
        (folder / "key").chmod(0o600)
        (folder / "spool").mkdir()
        (folder / "gres.conf").write_text("Name=gpu Type=toy File=/dev/null\n")
        place = {"host": host.partition(".")[0], "address": address, "ports": _free_ports(address)}
        text = CONFIGURATION.format(folder=folder, user=getpass.getuser(), **place)
        (folder / "slurm.conf").write_text(text)
        stack.enter_context(patch.dict(os.environ, PATH=path, SLURM_CONF=f"{folder}/slurm.conf"))

        def start(*command):
            daemon = stack.enter_context(psutil.Popen(command, cwd=folder))
            stack.callback(daemon.kill)
            return daemon

        files = (f"--{name}-file={folder}/{name}" for name in ("key", "pid", "seed"))
        munge = start(
            "munged", "--foreground", "--force", f"--socket={folder}/munge.socket", *files
        )
        wait_until(lambda: (folder / "munge.socket").exists() or munge.poll() is not None)
        daemons = start("slurmctld", "-D"), start("slurmd", "-D")
        wait_until(
            lambda: (
                ask("sinfo", "-h", "-o%t") == "idle" or any(d.poll() is not None for d in daemons)
            )
        )
        listening = [c for d in daemons for c in d.net_connections() if c.status == "LISTEN"]
        assert {connection.laddr.ip for connection in listening} == {address}
        try:
            yield
        finally:
            ask("scancel", "--me")
            wait_until(lambda: not ask("squeue", "-h"))
