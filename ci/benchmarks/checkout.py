"""This checkout, run in child processes of the same Python."""

import compileall
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
OURS = "amberdex"
PACKAGE_FOLDERS = ("query", "pipeline", "models")


@dataclass(frozen=True)
class Checkout:
    work: Path

    def __post_init__(self):
        """Installed packages have bytecode, so no process pays for compiling."""
        for name in PACKAGE_FOLDERS:
            compileall.compile_dir(ROOT / name, quiet=1)

    def start(self, *arguments, variables=None, **pipes):
        path = os.pathsep.join(str(ROOT / name) for name in PACKAGE_FOLDERS)
        environment = os.environ | {"PYTHONPATH": path} | (variables or {})
        command = [sys.executable, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.work, env=environment, text=True, **pipes)

    def python(self, *arguments, variables=None):
        """What the process wrote to its output, and to its errors."""
        process = self.start(*arguments, variables=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate()
        if process.returncode:
            raise SystemExit(f"{' '.join(process.args)} of {ROOT} ended with {process.returncode}:\n{errors}")
        return output, errors

    def build(self, source, out, *flags):
        self._amberdex("build", source, "--out", out, *flags)

    def search(self, query, index, *flags, variables=None):
        ten_hits = ("--limit", 10, "--min-confidence", "weak")
        _, warnings = self._amberdex("search", query, "--index", index, *ten_hits, *flags, variables=variables)
        if warnings:
            raise SystemExit(f"A search of {index} warned, so it may have done less than the others:\n{warnings}")

    def _amberdex(self, *arguments, variables=None):
        return self.python("-c", "from amberdex_pipeline.cli import main; main()", *arguments, variables=variables)
