"""What the sandbox contains. Each kernel goes only a little past its limit, and ends by itself."""

import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from harness import BIN, DEADLINE_S, run, wait_for
from processes import processes_naming
from refusing import refusing
from samples import bundle, c_kernel, package
from signed import signed_slots

HEADERS = """arpa/inet.h dirent.h dlfcn.h errno.h fcntl.h semaphore.h signal.h spawn.h stdio.h
    stdlib.h string.h sys/mman.h sys/resource.h sys/shm.h sys/socket.h sys/stat.h sys/syscall.h
    sys/un.h sys/wait.h unistd.h"""
LIMITS = ["memory=192M", "processes=24", "scratch=8M", "cache=8M", "output=2M"]
LIMIT_OPTIONS = [f"--limit={limit}" for limit in LIMITS]
PTRACE_SEIZE = 0x4206
PR_SET_DUMPABLE = 4
LINGER = "sleep(60); _exit(9);"
MIB = "static char block[1 << 20]; memset(block, 'x', sizeof(block));"
FILL = MIB + 'int fd = creat("%s", 0600); for (int i = 0; i < 12; i++) write(fd, block, 1 << 20);'
EXCESSES = {
    "processes limit of 24": "for (int i = 0; i < 30 && fork(); i++);" + LINGER,
    "memory limit of 192 MiB": "static char *volatile p; p = malloc(256 << 20);"
    "memset(p, 1, 256 << 20);" + LINGER,
    "scratch limit of 8 MiB": FILL % "fill" + LINGER,
    "output limit of 2 MiB": MIB + "for (int i = 0; i < 3; i++) write(1, block, 1 << 20);" + LINGER,
}


@pytest.fixture(autouse=True)
def nothing_shared(shared_folder, monkeypatch):
    monkeypatch.delenv("REPRISE_SANDBOX_SHARE")
    monkeypatch.delenv("REPRISE_PYTHON", raising=False)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def kernel(body):
    return "".join(f"#include <{name}>\n" for name in HEADERS.split()) + c_kernel(body)


def crash_if(condition):
    return f'if ({condition}) {{ fputs("it got through", stderr); _exit(1); }}'


def none_of(*conditions):
    """Each is printed if it holds."""
    return "".join(f"if ({c}) {{ fputs({json.dumps(c)}, stderr); _exit(1); }}" for c in conditions)


def opens(path, flags="O_RDONLY"):
    return f'open("{path}", {flags}, 0600) >= 0'


def connects_to(server):
    address = f"{{AF_INET, htons({server.getsockname()[1]}), {{htonl(INADDR_LOOPBACK)}}}}"
    return f"!connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&(struct sockaddr_in){address}, 16)"


def time_kernel(folder, body, *options, status=0):
    made = package(folder / "package", source=kernel(body), sizes=(64,))
    return json.loads(run("reprise-worker", "time", made, "--json", *options, status=status).stdout)


def assert_passes(folder, body, *options):
    """The body runs once in each process that loads the kernel."""
    once = f"static int done; if (!done++) {{ {body} }}"
    made = package(folder / "package", source=kernel(once), sizes=(64,))
    run("reprise-worker", "time", made, *options)


class Fleet:
    def __init__(self, site, folder):
        self.site = site
        self.folder = folder
        self.home = site.folder / "real"
        product = json.loads(site.init_worker("real"))["hardware"][0]
        self.hardware = {"vendor": "cpu", "product": product, "architecture": "x86_64"}

    def publish(self, name, body):
        source = kernel(body)
        own = {"hardware": self.hardware, "harness": ("Reprise", "reprise-host-v1")}
        self.site.publish(bundle(name, 10**15, sizes=(64,), source=source, **own))
        self.site.cli("package", "add", package(self.folder / name, source=source, sizes=(64,)))

    def start(self, *options):
        run("reprise-worker", "init", "--dir", self.home, *options)
        self.site.start_coordinator()
        more = ["--unsandboxed"] * ("off" in options)
        self.site.cli("workers", "approve", "-", *more, input=self.site.init_worker("real"))
        return self.site.start_worker(approve=False)

    def reruns(self, name):
        return self.site.json("explain", name)["reruns"]


@pytest.fixture
def fleet(site, tmp_path):
    return Fleet(site, tmp_path)


def test_each_excess_is_contained_and_the_next_job_runs(fleet, site, listener, sandbox):
    names = {f"past-{text.split()[0]}": text for text in EXCESSES}
    for name, text in names.items():
        fleet.publish(name, EXCESSES[text])
    hidden = [fleet.home / name for name in ("signing.key", "link.key", "spool", "cache/packages")]
    fleet.publish("reads", "".join(crash_if(f'open("{path}", O_RDONLY) >= 0') for path in hidden))
    fleet.publish("connects", crash_if(connects_to(listener)))
    # Even a worker's folder inside one that is shown stays hidden.
    fleet.start(*LIMIT_OPTIONS, "--show", site.folder)
    site.cli("enqueue", "first", "--wait", status=3)
    fleet.publish("next", crash_if(f"!({opens(site.folder / 'reprise-worker-1.log')})"))
    site.cli("enqueue", "second", "--record", "next", "--wait", status=3)

    for name, text in names.items():
        (rerun,) = fleet.reruns(name)
        assert rerun["verdict"] == "failed" and f"went past the {text}" in rerun["reason"]
    for name in ("reads", "connects", "next"):
        assert {rerun["verdict"] for rerun in fleet.reruns(name)} == {"faster"}
    assert all(path.exists() for path in hidden)
    with pytest.raises(BlockingIOError):
        listener.accept()
    assert not processes_naming(fleet.home / "scratch")
    assert set(site.column("SELECT outcome FROM reprise.attempts")) == {"result"}


@pytest.mark.parametrize(
    ("mode", "kind"), [("on", "bubblewrap"), ("landlock", "landlock"), ("off", "none")]
)
def test_a_killed_worker_leaves_no_process_and_a_rerun_states_its_sandbox(fleet, site, mode, kind):
    fleet.publish("quick", "")
    worker = fleet.start("--sandbox", mode, "--limit", "processes=99")
    site.cli("enqueue", "first", "--wait", status=3)
    sandbox = signed_slots(site)[0]["sandbox"]

    assert (sandbox["kind"], sandbox["limits"]["processes"]) == (kind, 99)
    assert ("no_isolation" in sandbox["gaps"]) == (mode == "off")
    assert ("no_namespaces" in sandbox["gaps"]) == (mode == "landlock")

    leave = 'if (!fork()) { setsid(); if (fork()) _exit(0); puts("left"); fflush(stdout); }'
    fleet.publish("leaves", leave + "sleep(600); _exit(9);")
    site.cli("enqueue", "second", "--record", "leaves")
    job = site.column("SELECT max(id) FROM reprise.jobs")[0]
    wait_for(lambda: "left" in site.cli("logs", job).stdout.split(), "the kernel's own process")
    assert len(processes_naming(fleet.home / "scratch")) >= 3
    worker.kill()
    wait_for(lambda: not processes_naming(fleet.home / "scratch"), "every process to go")


def test_a_kernel_has_no_capability_and_changes_no_file_of_the_machine(tmp_path, sandbox):
    shown, private = tmp_path / "shown/file", tmp_path / "private"
    shown.parent.mkdir()
    for path in (shown, private):
        path.write_text("as it was")
    before = [path.stat() for path in (shown, private)]
    body = 'char text[4096] = ""; read(open("/proc/self/status", O_RDONLY), text, 4095);'
    body += none_of(
        '!strstr(text, "CapPrm:\\t0000000000000000")',
        f"!({opens(shown)})",
        opens(private),
        opens(private, "O_ACCMODE"),
        opens(shown.parent / "new", "O_CREAT | O_WRONLY"),
        f'!fchmod(open("{shown}", O_RDONLY), 0)',
    )
    for n, path in enumerate((shown, private)):
        body += f'symlink("{path}", "link{n}"); chown("{path}", -1, getgid());'
        body += none_of(
            *(opens(path, flags) for flags in ("O_WRONLY", "O_RDONLY | O_TRUNC")),
            *(
                f'!{call}("{name}", 0)'
                for call in ("chmod", "truncate")
                for name in (path, f"link{n}")
            ),
            f'!utimensat(AT_FDCWD, "{path}", NULL, 0)',
            f'!rename("{path}", "taken")',
            f'!link("{path}", "taken")',
            f'!unlink("{path}")',
        )

    assert_passes(tmp_path, body, "--show", shown.parent)
    for path, was in zip((shown, private), before, strict=True):
        assert (path.stat().st_ctime_ns, path.read_text()) == (was.st_ctime_ns, "as it was")


def test_a_kernel_reaches_no_other_process_or_socket(tmp_path, sandbox, listener):
    with ExitStack() as stack:
        bystander = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        body = "unsigned long cores = 1; struct rlimit limit;"
        one_byte = "&(struct iovec){(void *)1, 1}, 1"
        body += none_of(
            f"!kill({bystander.pid}, SIGTERM)",
            f"!syscall(SYS_tgkill, {bystander.pid}, {bystander.pid}, SIGTERM)",
            f"!syscall(SYS_sched_setaffinity, {bystander.pid}, sizeof(cores), &cores)",
            f"!syscall(SYS_prlimit64, {bystander.pid}, RLIMIT_CPU, NULL, &limit)",
            f"!setpriority(PRIO_PROCESS, {bystander.pid}, 19)",
            f"!fcntl(2, F_SETOWN, {bystander.pid})",
            f"!syscall(SYS_ptrace, {PTRACE_SEIZE}, {bystander.pid}, 0, 0)",
            f"!syscall(SYS_process_vm_readv, {bystander.pid}, {one_byte}, {one_byte}, 0) || "
            "errno == EFAULT",
            f"syscall(SYS_pidfd_open, {bystander.pid}, 0) >= 0",
            opens(f"/proc/{bystander.pid}/fd/0"),
            opens(f"/proc/{bystander.pid}/root/etc/passwd"),
            *(opens(f"/proc/{bystander.pid}/{name}") for name in ("environ", "cmdline", "mem")),
            connects_to(listener),
        )
        for name in ("SOCK_STREAM", "SOCK_DGRAM"):
            for address in (f"{tmp_path}/{name}", f"\0{tmp_path}/{name}"):
                server = stack.enter_context(socket.socket(socket.AF_UNIX, getattr(socket, name)))
                server.bind(address)
                if name == "SOCK_STREAM":
                    server.listen()
                text = address.replace("\0", "\\0")
                to = f'(void *)&(struct sockaddr_un){{AF_UNIX, "{text}"}}, {2 + len(address)}'
                made = f"socket(AF_UNIX, {name}, 0)"
                body += none_of(f"!connect({made}, {to})", f'sendto({made}, "", 1, 0, {to}) > 0')

        assert_passes(tmp_path, body)
        assert bystander.poll() is None


def test_a_kernel_has_what_cuda_and_compilers_need(tmp_path, sandbox):
    names_thread = 'char comm[64]; sprintf(comm, "/proc/self/task/%d/comm", getpid());' + none_of(
        '!fopen(comm, "wb")', '!fopen("/proc/self/maps", "r")', '!fopen("/proc/cpuinfo", "r")'
    )
    body = names_thread + "int status, fd = socket(AF_UNIX, SOCK_SEQPACKET, 0); struct stat found;"
    body += f"if (!fork()) {{ {names_thread} _exit(0); }} pid_t sleeper = fork();"
    body += "if (!sleeper) { sleep(60); _exit(0); }"
    body += none_of(
        "wait(&status) < 0 || status",
        "kill(sleeper, SIGKILL) || wait(&status) != sleeper",
        "bind(fd, (void *)&(sa_family_t){AF_UNIX}, sizeof(sa_family_t)) || listen(fd, 1)",
        'signal(SIGXFSZ, SIG_IGN), close(creat("huge", 0600)) || !truncate("huge", 1L << 40)',
        'syscall(SYS_memfd_create, "", 0) < 0',
        'mkdir("a", 0700) || close(creat("a/file", 0600)) || chmod("a/file", 0750)',
        'rename("a/file", "moved") || link("moved", "a/again") || truncate("moved", 5)',
        'utimensat(AT_FDCWD, "moved", (struct timespec[]){{7}, {7}}, 0) || stat("a/again", &found)',
        "found.st_size != 5 || found.st_mtime != 7 || (found.st_mode & 0777) != 0750",
    )

    assert_passes(tmp_path, body)


def test_tmp_and_shared_memory_are_a_kernels_own(tmp_path, sandbox):
    with ExitStack() as stack:
        ours = [
            stack.enter_context(tempfile.NamedTemporaryFile(dir=folder)).name
            for folder in ("/tmp", "/dev/shm")
        ]
        body = 'char folder[] = "/tmp/made-XXXXXX"; sem_t *semaphore; int script;'
        body += none_of(
            *(f'syscall(SYS_openat, AT_FDCWD, "{path}", O_RDONLY) >= 0' for path in ours),
            *(f"!({opens(f'{path}.new', 'O_CREAT | O_EXCL | O_WRONLY')})" for path in ours),
            f'shm_open("{Path(ours[1]).name}.new", O_RDWR, 0) < 0',
            '!(semaphore = sem_open("/one", O_CREAT | O_EXCL, 0600, 1)) || sem_trywait(semaphore)',
            '!sem_trywait(sem_open("/one", 0)) || sem_close(semaphore) || sem_unlink("/one")',
            '!mkdtemp(folder) || strncmp(folder, "/tmp/made-", 10) || access(folder, W_OK)',
            "!tmpfile()",
            "pathconf(folder, _PC_NAME_MAX) < 0",
            '(script = creat("/tmp/script", 0700), write(script, "#!/bin/sh\\n", 10) < 0)',
            'close(script) || posix_spawn(&script, "/tmp/script", 0, 0, (char *[]){"", 0}, 0)',
        )

        assert_passes(tmp_path, body)
        assert not any(Path(f"{path}.new").exists() for path in ours)


OWN_SOCKET = '(void *)&(struct sockaddr_un){AF_UNIX, "own"}, sizeof(struct sockaddr_un)'
LACKS = {
    "sockets between its own processes": (
        f"(fd = socket(AF_UNIX, SOCK_STREAM, 0), bind(fd, {OWN_SOCKET}) || listen(fd, 1)) || "
        f"connect(socket(AF_UNIX, SOCK_STREAM, 0), {OWN_SOCKET})"
    ),
    "a loopback of its own": "listen(socket(AF_INET, SOCK_STREAM, 0), 1)",
    "System V IPC": "shmget(IPC_PRIVATE, 1, 0600) < 0",
    "a pidfd": "syscall(SYS_pidfd_open, getpid(), 0) < 0",
    "openat2()": 'syscall(SYS_openat2, AT_FDCWD, ".", (long[3]){0}, 24L) < 0',
    "/": 'open("/", O_RDONLY) < 0',
    "/dev/shm/reprise-raw": 'syscall(SYS_mkdirat, AT_FDCWD, "/dev/shm/reprise-raw", 0700)',
}


@pytest.mark.parametrize("lack", LACKS)
def test_a_kernel_is_not_blamed_for_what_only_bubblewrap_gives(tmp_path, lack):
    assert_passes(tmp_path, "int fd;" + none_of(LACKS[lack]), "--sandbox", "bubblewrap")
    done = worker_under([], "time", tmp_path / "package", "--json", "--sandbox", "landlock")

    assert (done.returncode, done.stdout) == (1, "")
    assert f"asked for {lack}, which bubblewrap would have given or hidden" in done.stderr


def test_a_static_program_that_names_tmp_is_not_blamed(tmp_path):
    (tmp_path / "shown").mkdir()
    source = b'#include <stdio.h>\nint main(void) { return !fopen("/tmp/reprise-static", "w"); }'
    program = tmp_path / "shown/program"
    subprocess.run(["cc", "-static", "-xc", "-", "-o", program], input=source, check=True)
    shown = ("--show", program.parent, "--sandbox")
    assert_passes(tmp_path, none_of(f'system("{program}")'), *shown, "bubblewrap")
    done = worker_under([], "time", tmp_path / "package", "--json", *shown, "landlock")

    assert (done.returncode, done.stdout) == (1, "")
    assert "asked for /tmp/reprise-static" in done.stderr


def test_a_closed_file_seems_to_be_missing(tmp_path, sandbox):
    private = tmp_path / "private"
    private.mkdir()
    (private / "stdio.h").touch(0o755)
    (tmp_path / "closed").mkdir(0)
    for folder in ("shown", "way"):
        (tmp_path / folder).mkdir()
    (tmp_path / "shown/out").symlink_to(private / "stdio.h")
    (tmp_path / "way/in").symlink_to(tmp_path / "shown")
    body = "struct stat found; int pid;" + none_of(
        *(
            f"{call} || errno != ENOENT"
            for call in (
                opens(private / "stdio.h"),
                f'fopen("{private}/stdio.h", "r")',
                f'!stat("{tmp_path}/closed/file", &found)',
                *(
                    call % path
                    for path in (private, "/etc/hosts", tmp_path / "way/in/out")
                    for call in (
                        '!stat("%s", &found)',
                        '!access("%s", R_OK)',
                        '!syscall(SYS_newfstatat, AT_FDCWD, "%s", &found, 0)',
                        'realpath("%s", NULL)',
                    )
                ),
                f'!chdir("{private}")',
                f'!(errno = posix_spawn(&pid, "{private}/stdio.h", 0, 0, (char *[]){{"", 0}}, 0))',
            )
        ),
        f"{opens('/usr/reprise-new', 'O_CREAT | O_WRONLY')} || errno != EROFS",
        '!access("/usr", W_OK)',
        f'stat("/etc", &found) || stat("{tmp_path}/way", &found) || access("/dev/stderr", F_OK)',
        f'lstat("{tmp_path}/way/in", &found) || lstat("{tmp_path}/shown/out", &found)',
    )
    body = f'\n#if __has_include("{private}/stdio.h")\n#error\n#endif\n{body}'
    result = time_kernel(
        tmp_path, f"static int done; if (!done++) {{ {body} }}", "--show", tmp_path / "way/in"
    )

    assert result["detail"] is None
    (tmp_path / "closed").chmod(0o700)


def test_a_signal_interrupts_no_call_that_never_waits(tmp_path, sandbox):
    """The handler lacks SA_RESTART, as each of Python's does."""
    calls = none_of(
        'mkdir("/tmp/folder", 0700)',
        '!(file = fopen("/tmp/folder/a", "w")) || fclose(file)',
        'close(creat("/tmp/folder/e", 0600)) || unlink("/tmp/folder/e")',
        'rename("/tmp/folder/a", "/tmp/folder/b")',
        'link("/tmp/folder/b", "/tmp/folder/c") || unlink("/tmp/folder/b")',
        'symlink("c", "/tmp/folder/d")',
        'access("/tmp/folder/d", W_OK)',
        f'close(open("/tmp/folder/d", {os.O_PATH}))',
        '!realpath("/tmp/folder/d", real)',
        'closedir(opendir("/tmp/folder"))',
        'unlink("/tmp/folder/c") || unlink("/tmp/folder/d") || rmdir("/tmp/folder")',
        "close(mkstemp(name)) || remove(name)",
        f"{opens('/etc/hosts')} || errno != ENOENT",
        "kill(getpid(), 0) || raise(SIGALRM)",
    )
    body = (
        "FILE *file; char real[4096];"
        "sigaction(SIGALRM, &(struct sigaction){.sa_handler = (void *)getpid}, NULL);"
        "ualarm(100, 100);"
        f'for (int i = 0; i < 30; i++) {{ char name[] = "/tmp/XXXXXX"; {calls} }}'
        "ualarm(0, 0);"
    )
    assert_passes(tmp_path, body)


@pytest.mark.parametrize(
    "fails",
    [
        '!(library = dlopen("libresolv.so.2", RTLD_NOW)) || dlclose(library)',
        'execv("/missing", (char *[]){"missing", NULL}) && errno == EINTR',
        "syscall(SYS_kill, getpid(), 0)",
    ],
)
def test_a_call_that_a_signal_cuts_short_is_a_refusal(tmp_path, fails):
    """The crash comes at once, so that no later call of the kernel's shows the warden a gap."""
    body = (
        "void *library;"
        "sigaction(SIGALRM, &(struct sigaction){.sa_handler = (void *)getpid}, NULL);"
        "ualarm(100, 100);"
        f"for (int i = 0; i < 3000; i++) if ({fails}) __builtin_trap();"
        "ualarm(0, 0);"
    )
    assert_passes(tmp_path, body, "--sandbox", "bubblewrap")
    done = worker_under([], "time", tmp_path / "package", "--json", "--sandbox", "landlock")

    assert "runtime_error" not in done.stdout
    assert "no signal cuts short" in done.stdout + done.stderr


def test_a_kernel_whose_calls_the_warden_cannot_read_is_not_blamed(tmp_path):
    """Linux refuses the warden here as it does under Yama."""
    body = f"syscall(SYS_prctl, {PR_SET_DUMPABLE}, 0);" + none_of('chmod(".", 0700)')
    assert_passes(tmp_path, body, "--sandbox", "bubblewrap")
    done = worker_under([], "time", tmp_path / "package", "--json", "--sandbox", "landlock")

    assert (done.returncode, done.stdout) == (1, "") and "may not read" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="it mounts a file")
def test_a_warden_that_can_read_no_call_is_no_sandbox(tmp_path, monkeypatch):
    """The memory of a program that cannot be read is closed too, as all is under Yama."""
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    Path(shutil.copy("/bin/true", tmp_path)).chmod(0o111)
    mount = f'mount --bind {tmp_path}/true /bin/true && exec "$@"'
    wrapper = ["unshare", "--mount", "sh", "-c", mount, "-", *refusing("namespaces")]
    report = json.loads(worker_under(wrapper, "doctor", "--json").stdout)

    (problem,) = report["devices"][0]["problems"]
    assert problem["code"] == "no_sandbox" and "kernel.yama.ptrace_scope" in problem["why"]


def test_a_mere_probe_excuses_no_crash(tmp_path):
    probes = f"connect(socket(AF_UNIX, 1, 0), {OWN_SOCKET});"
    probes += 'fopen("/opt/none/such", "r"); system("none; ls /usr /proc/self/ >/tmp/list");'
    result = time_kernel(tmp_path, probes + "abort();", "--sandbox", "landlock", status=1)

    assert result["status"] == "runtime_error"


def test_a_call_through_the_warden_in_each_sample_is_a_refusal(tmp_path):
    body = 'char text[99]; (void)!readlink("/proc/self/exe", text, sizeof(text));'
    result = time_kernel(tmp_path, body, "--sandbox", "landlock")

    assert "in each timed call" in result["detail"]


def test_only_a_kernel_that_was_refused_something_goes_undisputed(fleet, site):
    refused = "static int fd; if (!fd) fd = syscall(SYS_pidfd_open, getpid(), 0);"
    bodies = {"wrong": "return 0;", "fast": "", "wrong-after": refused + "if (fd < 0) return 0;"}
    for name, body in (bodies | {"fast-after": refused}).items():
        fleet.publish(name, body)
    fleet.start("--sandbox", "landlock")
    site.cli("enqueue", "first", "--wait", status=3)

    for name in ("wrong", "fast"):
        assert site.standing(name)[1] and not site.standing(f"{name}-after")[1]
        (rerun,) = fleet.reruns(f"{name}-after")
        assert rerun["set_aside"] == "sandbox_refusal" and "asked for a pidfd" in rerun["message"]


def test_a_build_that_was_refused_something_says_so_each_time(tmp_path, monkeypatch):
    compiler = tmp_path / "bin/cc"
    compiler.parent.mkdir()
    fallback = "$(ls / >/dev/null 2>&1 || echo -DFALLBACK)"
    compiler.write_text(f'#!/bin/sh\nexec {shutil.which("cc")} {fallback} "$@"\n')
    compiler.chmod(0o755)
    monkeypatch.setenv("PATH", f"{compiler.parent}:{os.environ['PATH']}")
    body = "\n#ifdef FALLBACK\nreturn 0;\n#endif\n"

    for _ in range(2):
        result = time_kernel(tmp_path, body, "--sandbox", "landlock", status=1)
        assert "asked for /, which" in result["detail"]
    assert time_kernel(tmp_path, body, "--sandbox", "bubblewrap")["detail"] is None


def test_a_program_still_finds_a_library_by_its_own_search_path(tmp_path, sandbox):
    """A further program, since ASan takes that from the trial's own."""
    (tmp_path / "shown/near").mkdir(parents=True)
    source = b'#include <dlfcn.h>\nint main(void) { return !dlopen("libnear.so", RTLD_NOW); }'
    for name, flags in (
        ("program", ["-Wl,--enable-new-dtags,-rpath,$ORIGIN/near"]),
        ("near/libnear.so", ["-shared", "-fPIC"]),
    ):
        argv = ["cc", "-xc", "-", *flags, "-o", tmp_path / "shown" / name]
        subprocess.run(argv, input=source, check=True)
    body = none_of(f'system("{tmp_path}/shown/program")', 'system("grep -q . /proc/self/status")')

    assert_passes(tmp_path, body, "--show", tmp_path / "shown")


def test_inside_bubblewrap_nothing_else_is_even_seen(tmp_path):
    (tmp_path / "shown").mkdir()
    (tmp_path / "private").touch()
    read_only = ["/", "/usr", "/etc", "/dev", BIN.resolve(), tmp_path / "shown"]
    body = (
        'char text[4096] = ""; int fd = open("/proc/self/status", O_RDONLY);'
        "read(fd, text, 4095); close(fd);"
        + crash_if('!strstr(text, "CapEff:\\t0000000000000000") || getppid() != 1')
        + "".join(crash_if(f'access("{p}", R_OK) || !access("{p}", W_OK)') for p in read_only)
        + crash_if(f'!access("{tmp_path}/private", F_OK) || !access("/etc/shadow", F_OK)')
        + crash_if('access(".", W_OK) || access("/tmp", W_OK) || access("/dev/shm", W_OK)')
    )

    assert_passes(tmp_path, body, "--sandbox", "bubblewrap", "--show", tmp_path / "shown")


def test_a_compiler_is_confined_too(tmp_path, sandbox):
    (tmp_path / "private.h").touch()
    made = package(tmp_path / "package", source=kernel(f'\n#include "{tmp_path}/private.h"\n'))
    done = worker_under([], "time", made, "--json")
    assert done.returncode == 1 and "private.h: No such file" in done.stderr
    assert "compile_error" in done.stdout
    assert time_kernel(tmp_path / "wrong", "no C", status=1)["status"] == "compile_error"

    large = "static volatile char large[2 << 20] = {1}; large[n] = 0;"
    result = time_kernel(tmp_path / "second", large, "--limit", "cache=1M", status=1)
    assert result["status"] == "compile_error" and "cache limit of 1 MiB" in result["detail"]


def test_unsandboxed_code_is_free_but_for_the_limits(tmp_path, listener):
    body = f"if ({connects_to(listener)}) {{ {FILL % 'fill'} {LINGER} }}"
    result = time_kernel(tmp_path, body, "--sandbox", "off", *LIMIT_OPTIONS, status=1)

    assert "scratch limit of 8 MiB" in result["detail"]
    assert result["sandbox"]["kind"] == "none"
    listener.accept()[0].close()


@pytest.mark.parametrize(
    "variable", ["CUTLASS_DIR", "CUTLASS_PATH", "MATHDX_HOME", "CPLUS_INCLUDE_PATH"]
)
def test_the_workers_headers_are_named_and_shown(tmp_path, monkeypatch, variable):
    (tmp_path / "headers/include").mkdir(parents=True)
    monkeypatch.setenv(variable, str(tmp_path / "headers"))
    body = crash_if(f'!getenv("{variable}") || access("{tmp_path}/headers/include", R_OK)')

    assert time_kernel(tmp_path, body)["status"] == "passed"


def test_a_compiler_has_the_workers_headers_and_no_build_outlives_them(tmp_path, monkeypatch):
    def status_with(folder, broken):
        (tmp_path / folder / "cutlass").mkdir(parents=True, exist_ok=True)
        (tmp_path / folder / "cutlass/version.h").write_text(f"#define BROKEN {broken}\n")
        monkeypatch.setenv("CPATH", f"{tmp_path}/nothing:{tmp_path / folder}")
        body = "\n#include <cutlass/version.h>\n" + crash_if("BROKEN")
        return time_kernel(tmp_path, body, status=broken)["status"]

    assert status_with("one", 0) == "passed"
    assert status_with("other", 1) == "runtime_error"
    assert status_with("one", 1) == "runtime_error"


def test_the_folders_of_kernelbots_image_are_shown_and_no_other(tmp_path):
    names = ["cutlass", "mathdx", "booster_pack"]
    for name in [*names, "other"]:
        (tmp_path / "opt" / name).mkdir(parents=True)
    body = "".join(crash_if(f'access("/opt/{name}", R_OK)') for name in names)
    body += crash_if('!access("/opt/other", R_OK)')
    made = package(tmp_path / "package", source=kernel(body), sizes=(64,))
    machine = ["bwrap", "--dev-bind", "/", "/", "--bind", tmp_path / "opt", "/opt"]
    if BIN.resolve().is_relative_to("/opt"):
        machine += ["--bind", BIN.resolve().parent, BIN.resolve().parent]

    subprocess.run([*machine, BIN / "reprise-worker", "time", made], timeout=DEADLINE_S, check=True)


@pytest.mark.parametrize("named", ["state", "state/reprise/worker"])
@pytest.mark.parametrize("variable", ["CUTLASS_DIR", "CUDA_HOME", "LD_LIBRARY_PATH"])
def test_a_folder_that_a_variable_names_shows_no_keys(
    tmp_path, monkeypatch, named, variable, sandbox
):
    key = tmp_path / "state/reprise/worker/signing.key"
    key.parent.mkdir(parents=True)
    key.touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv(variable, str(tmp_path / named))

    assert_passes(tmp_path, none_of(opens(key)))


def worker_under(wrapper, *words):
    argv = [*wrapper, BIN / "reprise-worker", *words]
    return subprocess.run(argv, capture_output=True, text=True, timeout=DEADLINE_S, check=False)


def kind_under(wrapper, folder):
    made = package(folder / "package", source=kernel(""), sizes=(64,))
    done = worker_under(wrapper, "time", made, "--json", "--sandbox", "on")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["sandbox"]["kind"]


def test_where_namespaces_are_refused_the_worker_takes_landlock(tmp_path):
    assert kind_under(refusing("namespaces"), tmp_path) == "landlock"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount /proc there")
def test_bubblewrap_starts_where_a_mount_covers_a_part_of_proc(tmp_path):
    """NVIDIA's container hook does that."""
    hook = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc/driver && exec "$@"', "-"]

    assert kind_under(hook, tmp_path) == "bubblewrap"


def test_without_any_sandbox_nothing_runs_and_nobody_is_told_to_do_without(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    wrapper = refusing("namespaces", "landlock")
    timed = worker_under(wrapper, "time", package(tmp_path / "package", source=kernel("")))
    report = worker_under(wrapper, "doctor", "--json")

    assert (timed.returncode, report.returncode) == (1, 1)
    assert "Not bubblewrap" in timed.stderr and "Landlock needs Linux 5.13" in timed.stderr
    (problem,) = json.loads(report.stdout)["devices"][0]["problems"]
    assert problem["code"] == "no_sandbox"
    assert not re.search(r"\boff\b", timed.stderr + str(problem))
    monkeypatch.setenv("REPRISE_SANDBOX", "off")
    assert "package code runs unsandboxed" in run("reprise-worker", "doctor").stdout


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--sandbox=maybe", "on, bubblewrap, landlock or off"),
        ("--limit=memory=lots", "as in memory=64G"),
        ("--show=/no/such/folder", "no absolute path that exists"),
        ("--share=/", "its own /tmp"),
    ],
)
def test_a_bad_setting_is_refused(tmp_path, option, message):
    assert message in run("reprise-worker", "time", tmp_path, option, status=2).stderr


def test_the_limits_hold_for_an_ordinary_user(sandbox):
    user = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        home = Path(name)
        home.chmod(0o777)
        subprocess.run(["tar", "-xf", BIN / "../reprise-worker.tar.gz", "-C", home], check=True)
        for text, body in EXCESSES.items():
            made = package(home / "package", source=kernel(body), sizes=(64,))
            done = subprocess.run(
                [home / "reprise-worker/bin/reprise-worker", "time", made, *LIMIT_OPTIONS],
                env={"PATH": "/usr/bin:/bin", "HOME": name, "REPRISE_SANDBOX": sandbox},
                cwd=home,
                capture_output=True,
                text=True,
                timeout=DEADLINE_S,
                check=False,
                **user,
            )
            assert f"went past the {text}" in done.stdout, done.stdout + done.stderr[:2000]
            shutil.rmtree(made)
