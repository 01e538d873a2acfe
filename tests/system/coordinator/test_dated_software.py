"""Records that state no software get the versions of their date."""

from checkouts import (
    RANDOM,
    SOLUTION,
    committed_task,
    submission,
    trace,
    write,
    write_definition,
    write_solution,
)
from posing_worker import make_slot
from samples import B200, finish_job

JANUARY = {"nvcc": "13.1", "pytorch": "2.9.1", "cuda": "13.0"}


def on_runner(name, date, runner="B200", **options):
    hardware = {"vendor": "nvidia", "product": B200, "architecture": "sm_100"}
    return submission(name, date, hardware=hardware | {"formFactor": f"runner:{runner}"}, **options)


def add(site, source=SOLUTION):
    task = committed_task(site.folder / "reference-kernels")
    site.cli("package", "add", task, "--solution", write(site.folder / "mine.py", source))


def slot_with(*versions):
    slot = make_slot(B200, toolchains=("cuda", "python"), software={"compiler": "nvcc 13.1.80"})
    pythons = [
        {
            "name": v,
            "software": {"framework": {"name": "pytorch", "version": v}, "cudaToolkit": "13.0"},
        }
        for v in versions
    ]
    return slot | {"pythons": pythons}


def test_versions_follow_the_date_the_runner_and_the_imports(site):
    cute = "import cutlass\n" + SOLUTION
    site.publish(
        on_runner("november", "2026-01-18T01:41:00Z"),
        on_runner("january", "2026-01-18T01:42:00Z"),
        on_runner("cute", "2026-07-15T00:00:00Z", source=cute),
        on_runner("unpublished", "2026-01-18T01:42:00Z", "NVIDIA"),
        on_runner("stated", "2026-01-18T01:42:00Z", software={"cudaToolkit": "12.8"}),
    )
    add(site)
    add(site, cute)

    expected = {
        "november": {"nvcc": "12.8", "pytorch": "2.7", "cuda": "12.8"},
        "january": JANUARY,
        "cute": {"nvcc": "13.3", "pytorch": "2.12.0", "cuda": "13.0", "cute_dsl": "4.5.2"},
        "unpublished": None,
        "stated": {"nvcc": "13.1", "pytorch": "2.9.1"},
    }
    assert {name: site.json("explain", name)["dated_software"] for name in expected} == expected
    assert len(site.json("plan")["needs"]) == len(expected)


def test_flashinfer_has_its_newest_release_only_for_code_that_imports_it(site):
    root = site.folder / "flashinfer-trace"
    sources = {"library": "import flashinfer\n" + SOLUTION, "plain": SOLUTION}
    for name, source in sources.items():
        write_definition(root, name, {"a" * 8: (64, RANDOM)})
        write_solution(root, name, source)
        site.publish(trace(name, "a" * 8, source=source, observedAt="2026-03-28T00:00:00Z"))
    site.cli("package", "add", root)

    dated = [site.json("explain", f"{name}-aaaaaaaa")["dated_software"] for name in sources]
    assert dated == [{"flashinfer": "0.6.7"}, None]


def test_job_goes_to_the_software_of_its_date(site):
    site.publish(on_runner("record", "2026-02-01T00:00:00Z"))
    add(site)
    site.start_coordinator()
    site.pose("new", slot_with("2.11.0"))
    dated = site.pose("dated", slot_with("2.12.0", "2.9.1+cu130"))
    site.cli("enqueue", "c")

    assert finish_job(dated, 10_000)["need"]["prefers"] == JANUARY
    (rerun,) = site.json("explain", "record")["reruns"]
    assert (rerun["python"]["name"], rerun["differences"]) == ("2.9.1+cu130", [])


def test_other_software_runs_the_job_and_explain_shows_the_difference(site):
    site.publish(on_runner("record", "2026-02-01T00:00:00Z"))
    add(site)
    site.start_coordinator()
    site.cli("enqueue", "c")
    finish_job(site.pose("new", slot_with("2.11.0")), 10_000)

    (rerun,) = site.json("explain", "record")["reruns"]
    assert rerun["differences"] == [
        {"field": "pytorch", "record": "2.9.1", "rerun": "2.11.0", "dated": True}
    ]
    said = site.cli("explain", "record").stdout
    assert """pytorch was "2.11.0", where the version of the record's date is "2.9.1\"""" in said
    assert site.standing("record") == ("verified", False)
