"""Drive the workflow as a user does, in a folder of the test's own."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
EIGENALIGN = [sys.executable, "-m", "eigenalign"]


def write_images(path, seed=0):
    rng = np.random.default_rng(seed)
    np.savez(
        path, images=rng.integers(256, size=(80, 4, 4), dtype=np.uint8), labels=np.arange(80) % 2
    )


class Project:
    """A working folder with one small experiment on local images."""

    def __init__(self, folder):
        self.folder, self.command, self.environment = folder, EIGENALIGN, dict(os.environ)
        self.config = {
            "datasets": {"own": {"source": "npz", "path": "own.npz", "classes": [0, 1]}},
            "paper": {
                "experiments": ["figure7"],
                "figure7": {
                    "dataset": "own",
                    "size": 80,
                    "train": 60,
                    "ranks": ["1..40"],
                    "repeats": 2,
                },
            },
        }
        if not folder.exists():
            folder.mkdir()
            write_images(folder / "own.npz")

    def copy(self, folder):
        return Project(shutil.copytree(self.folder, folder))

    def own_code(self):
        """Run a private copy of the source from now on, and return its root."""
        code = self.folder.parent / "code"
        for name in ("src", "rules", "scripts", "envs", "profiles"):
            shutil.copytree(ROOT / name, code / name, copy_function=shutil.copy)
        for name in ("Snakefile", "config.yaml"):
            shutil.copy(ROOT / name, code)
        self.environment["PYTHONPATH"] = str(code / "src")
        return code

    def start(self, *flags, **options):
        (self.folder / "config.yaml").write_text(json.dumps(self.config))
        return subprocess.Popen(
            [*self.command, "run", "--cores", "2", *flags],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )

    def attempt(self, *flags, **options):
        """The exit status and the output."""
        process = self.start(*flags, **options)
        try:
            output = process.communicate(timeout=600)[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, 9)
            raise
        return process.returncode, output

    def output(self, *flags):
        status, output = self.attempt(*flags)
        assert status == 0, output
        return output

    def run(self, *flags):
        """How many jobs of each rule ran, or would in a dry run."""
        rules = Counter(re.findall(r"^ *(?:local)?rule (\w+):$", self.output(*flags), re.MULTILINE))
        return {rule: count for rule, count in rules.items() if rule != "all"}

    def table(self, name):
        return pd.read_parquet(self.folder / f"results/paper/tables/{name}.parquet")


def page_text(page, scratch):
    """The page's markup after Chromium has loaded it, or None without Chromium."""
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        return None
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = [browser, *flags, f"--user-data-dir={scratch}", "--dump-dom", page.as_uri()]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
