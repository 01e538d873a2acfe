"""MUNGE, slurmctld and slurmd, with all their files in one folder."""

import os
import stat
import subprocess

from harness import ROOT, wait_for

SCRIPT = ROOT / "deploy/slurm/pilot.sbatch"

# No plugin here touches the machine's cgroups.
SETTINGS = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/affinity
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MpiDefault=none
GresTypes=gpu
{node} NodeAddr=127.0.0.1 Gres=gpu:2
PartitionName=all Nodes=localhost Default=YES MaxTime=INFINITE State=UP
"""


def ask(*command):
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout.strip()


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.daemons = []

    def start(self):
        folder = self.folder
        node = ask("slurmd", "-C").splitlines()[0]
        (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder, node=node))
        # Slurm wants a device file for each GPU, and never opens it.
        for gpu in range(2):
            os.mknod(folder / f"gpu{gpu}", stat.S_IFCHR | 0o600, os.makedev(1, (3, 5)[gpu]))
        (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-1]\n")
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
        ask("mungekey", "--create", "--keyfile", folder / "munge.key")
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={folder}/munge.{end}" for option, end in files.items()]
        self._start("munged", "--foreground", *options)
        wait_for((folder / "munge.socket").exists, "munged", 30)
        self._start("slurmctld", "-D")
        self._start("slurmd", "-D")
        wait_for(lambda: ask("sinfo", "--noheader", "--format=%T") == "idle", "the node", 60)

    def _start(self, *command):
        with (self.folder / f"{command[0]}.log").open("w") as log:
            self.daemons.append(subprocess.Popen(command, stdout=log, stderr=log))

    def stop(self):
        for daemon in reversed(self.daemons):
            daemon.terminate()
            daemon.wait()

    def clear(self):
        ask("scancel", "--partition=all")
        wait_for(lambda: not ask("squeue", "--noheader"), "an empty queue")


class Pilot:
    """One job of the shipped script."""

    def __init__(self, folder, pool, *options, minutes=30, gpus=0, idle="5m"):
        self.id = ask(
            *("sbatch", "--parsable", "--cpus-per-task=1", f"--time={minutes}"),
            *(f"--gres=gpu:{gpus}" if gpus else "--gres=none", f"--output={folder}/%j.log"),
            *(*options, SCRIPT, pool, "--idle", idle),
        )
        self.path = folder / f"{self.id}.log"

    def log(self):
        return self.path.read_text() if self.path.exists() else ""

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log(), f"{text!r} in {self.path}")

    def wait_for_end(self):
        """Its last state."""

        def state():
            now = ask("squeue", "--noheader", "--states=all", "--jobs", self.id, "--format=%T")
            return now not in ("PENDING", "RUNNING", "COMPLETING") and now

        return wait_for(state, f"the end of job {self.id}", 300)
