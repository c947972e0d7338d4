"""Build, update or repair the environment. Blender's own Python runs this, as `-m viewsplat.install`."""

import json
import re
import shutil
import sys
from pathlib import Path

from ..errors import ViewSplatError
from ..progress import Progress, overall
from ..protocol import Message
from .builds import Build, choose_build, torch_index
from .environment import ADD_ON, Environment, Receipt
from .platforms import check_machine, lock_file, pins, this_platform
from .removal import delete, remove_folder
from .steps import ANOTHER_DISK, PIP_CAUSES, run

LONGEST_PATH = len("/Lib/site-packages/") + 127  # Within the environment: a licence in torch's CUDA builds
_SHARES = {"Preparing": 1, "Downloading": 8, "Installing": 3, "Compiling kernels": 7}
_WRITE_REPORT = "import sys, pathlib, viewsplat.doctor as d; pathlib.Path(sys.argv[1]).write_text(d.examine(), 'utf-8')"


def check_space(environment: Environment, build: Build) -> None:
    """What an earlier install left counts as free, as it is used again or replaced."""
    free = shutil.disk_usage(environment.folder.parent).free
    files = (path for folder in (environment.folder, environment.downloads) for path in folder.rglob("*"))
    needed = 1e9 * build.gigabytes_needed
    if free < needed and (free := free + sum(path.lstat().st_size for path in files)) < needed:
        sizes = f"{build.gigabytes_needed:g} GB of free disk space, and there is {free / 1e9:.1f} GB"
        raise ViewSplatError(f"Installing the backend needs {sizes}. {ANOTHER_DISK}")


def check_path_length(environment: Environment) -> None:
    """Whether Windows allows long paths is a setting, so this tries one."""
    trial = environment.folder.with_name("x" * (len(environment.folder.name) + LONGEST_PATH))
    try:
        trial.touch()
    except FileNotFoundError as error:
        raise ViewSplatError(
            "The path of the backend's folder is too long for Windows. "
            r"Set VIEWSPLAT_HOME to a short one, such as C:\ViewSplat, or turn long paths on."
        ) from error
    trial.unlink()


def _link_python(environment: Environment, *options: str) -> None:
    """Make the environment, or point it at this Python and keep its libraries."""
    for link in environment.folder.glob("bin/python*"):
        link.unlink()
    run("make a Python environment", sys.executable, "-m", "venv", *options, environment.folder, variables={})


class Installer:
    def __init__(self, progress: Progress) -> None:
        self._progress = overall(progress, _SHARES)
        self._build = choose_build()
        self._downloaded = self._current = 0

    def handle(self, request: Message) -> Message:
        environment = Environment(Path(request["folder"]))
        self._progress("Preparing", 0)
        with environment.exclusive():
            if environment.state() == "orphaned":
                _link_python(environment, "--without-pip")
            else:
                self._install(environment)
        return {}

    def _install(self, environment: Environment) -> None:
        check_machine()
        check_space(environment, self._build)
        if sys.platform == "win32":
            check_path_length(environment)
        earlier = environment.receipt()
        if earlier and earlier.build == self._build.name and environment.state() == "outdated":
            environment.receipt_file.unlink()  # An update then fetches only the libraries whose pins have changed.
        else:
            remove_folder(environment.folder)
        _link_python(environment)
        self._fetch(environment)
        receipt = Receipt(self._build.name, pins(this_platform(), self._build.name), self._try_out(environment))
        environment.receipt_file.write_text(json.dumps(receipt._asdict()))
        delete(environment.downloads)

    def _fetch(self, environment: Environment) -> None:
        lock = lock_file(this_platform(), self._build.name)
        # The temporary folder may be on a smaller disk, or in memory.
        (temporary := environment.folder / "tmp").mkdir(exist_ok=True)
        variables = dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(temporary))
        # Wheels only, as building needs a compiler. Python compiles the few modules that are used when it meets them.
        pip: list[str | Path] = [environment.python, "-m", "pip", "install", "--no-input", "--only-binary=:all:"]
        pip += ["--no-compile", "--cache-dir", environment.downloads, "--constraint", lock]
        steps: list[list[str | Path]] = [
            ["--upgrade", "pip"],  # Python's own may be too old to print progress that a program can read.
            ["--progress-bar=raw", "--no-deps", "torch", *torch_index(self._build)],
            ["--progress-bar=raw", "--requirement", lock],
        ]
        for arguments in steps:
            run(
                "install the libraries", *pip, *arguments, variables=variables, watch=self._watch_pip, causes=PIP_CAUSES
            )
        delete(temporary)

    def _watch_pip(self, line: str) -> None:
        if found := re.fullmatch(r"Progress (\d+) of \d+", line):
            done = int(found[1])
            self._downloaded += max(done - self._current, 0)
            self._current = done
            self._progress("Downloading", min(self._downloaded / (1e6 * self._build.megabytes), 1))
        elif line.startswith("Installing collected packages") and "," in line:
            self._progress("Installing", 0)

    def _try_out(self, environment: Environment) -> str:
        """Compile the kernels, with a small scene. Returns the doctor's report, apart from what libraries print."""
        photos = sorted((ADD_ON / "examples" / "photos").iterdir())[1:3]
        scene = environment.folder / "trial.vsplat"
        report_file = environment.folder / "report.txt"
        steps: dict[float, list[str | Path]] = {
            0.0: ["-m", "viewsplat", "reconstruct", *photos, "-o", scene],
            0.8: ["-c", _WRITE_REPORT, report_file],
        }
        for done, arguments in steps.items():
            self._progress("Compiling kernels", done)
            run("run the backend", environment.python, "-P", *arguments, variables=environment.variables)
        report = report_file.read_text(encoding="utf-8")
        scene.unlink()
        report_file.unlink()
        return report
