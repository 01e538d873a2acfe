"""The row on the B200 hours of one pass over the catalog. It is a model, which `reprise plan` makes
of assumed unit times, and from counts that real trials and jobs must first have kept to."""

import os
from unittest import mock

import counted_jobs
import counted_trials
from figures import figure, require
from front import Front, start_forks
from harness import DATA
from standin import BUILT, StandIn

RECORDS = 3287


def modelled(site):
    """For a site that has the catalog, and no package."""
    estimate = site.json("plan", "--hardware", "B200")["estimate"]["with_packages"]
    require("B200 records with source", estimate["records"], RECORDS)
    hours = {phase: seconds / 3600 for phase, seconds in estimate["seconds_by_phase"].items()}
    bounds = {side: estimate[f"{side}_seconds"] / 3600 for side in ("low", "high")}
    measure = f"A model, and no GPU's figure: B200 hours for one pass over {RECORDS:,} records"
    more = {"hours": hours, "model": bounds | {"jobs": estimate["jobs"]}}
    return figure(measure, estimate["device_seconds"] / 3600, "at most", 15, **more)


def campaign(stage):
    require("the stand-ins, which need a CUDA toolkit", (BUILT / "libcuda.so.1").exists(), True)
    site = stage.site()
    site.cli("migrate")
    site.cli("import", DATA / "catalog.jsonl.zst")
    found = modelled(site)
    standin = StandIn(site.folder / "standin")
    with mock.patch.dict(os.environ, standin.env):
        os.environ.pop("CUDA_VISIBLE_DEVICES", None)
        stage.coordinator(site)
        found["a job"] = counted_jobs.count_jobs(site, standin)
        with start_forks() as forks:
            front = Front(site.folder, forks)
            counted_trials.use_stand_in(front, standin)
            for name in counted_trials.current_profiles():
                for place, counts in counted_trials.count_profile(front, name).items():
                    found[f"{name}, {place}"] = counts
    return [found]
