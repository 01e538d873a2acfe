"""What `cmake --install` leaves under a prefix. tests/install/run tries the Debian packages."""

import json
import os
import pty
import re
import select
import subprocess

import pytest
from harness import BIN, DEADLINE_S, ROOT, run
from posing_worker import make_slot

PROGRAMS = ["reprise", "reprise-coordinator", "reprise-worker"]


def output(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=DEADLINE_S, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix") / "some where"
    # The tests' build keeps its paths in the debugging information, so that is stripped.
    output("cmake", "--install", BIN.resolve().parent, "--prefix", folder, "--strip")
    return folder


def test_nothing_refers_to_the_checkout(prefix):
    folders = b"|".join(re.escape(bytes(folder)) for folder in (ROOT, BIN.resolve().parent))

    for path in prefix.rglob("*"):
        assert not path.is_symlink(), path
        content = path.read_bytes() if path.is_file() else b""
        found = re.findall(b"(?:" + folders + b")/[ -~]*", content)
        if b"libasan.so" in content:  # A sanitizer's reports name source files.
            found = [text for text in found if not text.endswith((b".c", b".h"))]
        assert not found, path


def test_no_program_looks_for_libraries_in_the_working_folder(prefix):
    for top in (prefix, BIN.resolve().parent):
        listing = output("readelf", "-d", *top.glob("bin/*"), *top.glob("lib/reprise/front/*.so"))
        paths = re.findall(r"PATH\).*\[(.*)\]", listing)

        assert paths
        assert all(entry.startswith(("$ORIGIN", "/")) for p in paths for entry in p.split(":"))


def test_the_worker_times_an_installed_example_and_has_the_whole_front(prefix):
    example = prefix / "share/reprise-worker/examples/steady"
    timed = json.loads(output(prefix / "bin/reprise-worker", "time", example, "--json"))

    def front(top):
        return {p.relative_to(top) for p in (top / "lib/reprise").rglob("*.[ps][yo]")}

    assert timed["status"] == "passed"
    assert front(prefix) == front(BIN.resolve().parent)
    assert (prefix / "include/reprise/kernel.h").is_file()


@pytest.mark.parametrize("program", PROGRAMS)
def test_man_page_is_clean_and_has_all_that_help_has(prefix, program):
    page = prefix / f"share/man/man1/{program}.1"
    environment = {"PATH": os.environ["PATH"], "MANWIDTH": "1000", "LC_ALL": "C.UTF-8"}
    # With the warnings in the text, they are not lost.
    shown = output("sh", "-c", 'man --warnings=w -l "$0" 2>&1', page, env=environment)
    commands = re.findall(r"^  (\w[\w-]*(?: \w+)?)  +\w", run(program, "--help").stdout, re.M)

    assert "warning:" not in shown and "troff:" not in shown
    assert commands or program == "reprise-coordinator"
    for command in commands or [""]:
        text = run(program, *command.split(), "--help").stdout.replace("`", "")
        entry = shown
        if command:
            entry = re.search(
                rf"^ {{7}}{program} {command}\b.*?(?=^ {{0,7}}\S)", shown, re.M | re.S
            )[0]
        for line in text.splitlines()[1:]:
            if line != "Options:" and not line.startswith("  --help"):
                assert " ".join(line.split()) in " ".join(entry.split()), command


class Shell:
    """An interactive shell on a terminal, in which Ctrl-T shows the line and then empties it."""

    def __init__(self, name, prefix, folder):
        self.terminal, inner = pty.openpty()
        environment = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(folder), "TERM": "dumb"}
        if name == "bash":
            command = ["bash", "--norc", "-i"]
            setup = f"""source '{prefix}/share/bash-completion/completions/reprise'
                show() {{ printf '<%s%s>>' '<' "$READLINE_LINE"; READLINE_LINE=; }}
                bind -x '"\\C-t": show'"""
        else:
            command = ["zsh", "-f", "-i"]
            setup = f"""fpath=('{prefix}/share/zsh/site-functions' $fpath)
                autoload -U compinit; compinit -u -D
                show() {{ printf '<%s%s>>' '<' "$BUFFER"; BUFFER=; }}
                zle -N show; bindkey -e; bindkey '^T' show"""
        (folder / ".setup").write_text(setup)
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=inner,
            stdout=inner,
            stderr=inner,
            cwd=folder,
            env=environment,
        )
        os.close(inner)
        self.type("source ./.setup\n")

    def type(self, keys):
        """Returns the line as it is after these keys, and all that the shell printed."""
        os.write(self.terminal, f"{keys}\x14".encode())
        seen = b""
        while not (line := re.search(b"<<(.*?)>>", seen)):
            assert select.select([self.terminal], [], [], DEADLINE_S)[0], seen
            seen += os.read(self.terminal, 1 << 16)
        return line[1].decode().strip(), seen.decode()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)


@pytest.fixture(params=["bash", "zsh"])
def shell(request, prefix, tmp_path):
    opened = Shell(request.param, prefix, tmp_path)
    yield opened
    opened.close()


def test_a_real_shell_completes_commands_options_and_paths(shell, tmp_path):
    (tmp_path / "my record.json").touch()
    (tmp_path / "outfile").touch()
    (tmp_path / "outer").mkdir()

    for typed, completed in {
        "reprise enq": "reprise enqueue",
        "reprise help enq": "reprise help enqueue",
        "reprise workers appr": "reprise workers approve",
        "reprise --vers": "reprise --version",
        "reprise --version --j": "reprise --version --json",
        "reprise enqueue first --hardware 'NVIDIA B200' --wa": (
            "reprise enqueue first --hardware 'NVIDIA B200' --wait"
        ),
        "reprise enqueue first --wait --wa": "reprise enqueue first --wait --wa",
        "reprise plan --source x --sou": "reprise plan --source x --source",
        "reprise import my": r"reprise import my\ record.json",
        "reprise explain my": "reprise explain my",
        "reprise export --out out": "reprise export --out outer/",
        "reprise plan --from=my": r"reprise plan --from=my\ record.json",
        "reprise-coordinator --lis": "reprise-coordinator --listen",
        "reprise-worker time --device cuda:0 my": (
            r"reprise-worker time --device cuda:0 my\ record.json"
        ),
        "reprise-worker time --sandbox of": "reprise-worker time --sandbox off",
        "reprise-worker run --metrics=": "reprise-worker run --metrics=off",
    }.items():
        assert shell.type(f"{typed}\t")[0] == completed
    listed = shell.type("reprise local \t\t")[1]
    assert all(word in listed for word in ["up", "down", "status", "env"])


def test_version_names_what_the_programs_speak(site):
    versions = [json.loads(run(program, "--version", "--json").stdout) for program in PROGRAMS]
    facts = versions[0]

    assert versions == [facts | {"program": program} for program in PROGRAMS]
    site.start_coordinator()
    worker = site.pose("asker", make_slot("NVIDIA B200"), join=False)
    assert worker.join(version=facts["protocol"])["type"] == "welcome"
    assert [facts["schema"]] == site.column("SELECT max(version) FROM reprise_data.migration")
    assert run("reprise", "--version").stdout == (
        f"reprise {facts['version']} (commit {facts['commit'] or 'unknown'}, "
        f"protocol {facts['protocol']}, schema {facts['schema']})\n"
    )
    assert "unexpected argument" in run("reprise", "--version", "now", status=2).stderr


def test_the_commit_is_that_of_a_clone_or_an_archive_and_else_unknown(tmp_path):
    tree = tmp_path / "tree"
    written = tmp_path / "release.c"
    for name in [".gitattributes", "proto/message.h", "coordinator/store/migrations/012_0_a.sql"]:
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        (tree / name).write_text((ROOT / name).read_text() if (ROOT / name).exists() else "")
    (tree / "cmake").mkdir()
    (tree / "cmake/archived_commit").write_text("$Format:%H %ct$\n")

    def git(*arguments):
        return output("git", "-c", "user.name=a", "-c", "user.email=a", *arguments, cwd=tree)

    def facts(source):
        script = ROOT / "cmake/write_release.cmake"
        output("cmake", f"-Dsource={source}", f"-Doutput={tmp_path}", "-Dversion=1", "-P", script)
        return re.search(r'\{"?(.*?)"?, \d+, 12\}', written.read_text())[1]

    assert facts(tree) == "NULL"
    git("init")
    git("add", ".")
    git("commit", "--no-gpg-sign", "-m", "first")
    commit = git("rev-parse", "HEAD")[:12]
    assert facts(tree) == commit

    os.utime(written, (0, 0))
    assert facts(tree) == commit and written.stat().st_mtime == 0

    git("archive", "--prefix=unpacked/", "-o", tmp_path / "archive.tar", "HEAD")
    output("tar", "-xf", tmp_path / "archive.tar", "-C", tree)
    (tree / ".gitattributes").write_text("")
    assert facts(tree) == f"{commit}-dirty"
    assert facts(tree / "unpacked") == commit
