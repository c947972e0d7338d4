"""The locked versions: each lock is whole for its platform, and what it installs fits Windows' paths."""

import sys
import tomllib
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import packages_distributions, version
from pathlib import PureWindowsPath

import lock
import pytest
from conftest import ROOT, imports
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from remotezip import RemoteZip

from viewsplat.install import environment
from viewsplat.install.installer import LONGEST_PATH
from viewsplat.install.platforms import BUILDS, PYTHONS, lock_file, pins, this_platform

LOCKS = [(platform, build.name) for platform, builds in BUILDS.items() for build in builds]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def versions(platform, build):
    return {name: Version(number) for name, _, number in (pin.partition("==") for pin in pins(platform, build))}


def resolved(platform, build, python):
    """Each package that this Python needs, with the wheels that it could install."""
    options = "--constraints", lock_file(platform, build), "--format", "pylock.toml", "--quiet"
    return tomllib.loads(lock.resolve(platform, build, python, *options))["packages"]


@pytest.fixture(scope="module")
def resolutions():
    cases = [(*target, python) for target in LOCKS for python in PYTHONS]
    with ThreadPoolExecutor(4) as pool:
        return dict(zip(cases, pool.map(lambda case: resolved(*case), cases), strict=True))


def test_the_manifest_lists_the_platforms_that_have_locks():
    assert tomllib.loads((ROOT / "blender_manifest.toml").read_text())["platforms"] == [*BUILDS]
    assert set(lock_file(*LOCKS[0]).parent.iterdir()) == {lock_file(*target) for target in LOCKS}


@pytest.mark.slow
@pytest.mark.parametrize(("platform", "build"), LOCKS)
def test_a_lock_has_a_wheel_of_all_that_each_python_needs(platform, build, resolutions):
    locked = versions(platform, build)
    for python in PYTHONS:
        needed = {package["name"]: Version(package["version"]) for package in resolutions[platform, build, python]}
        assert needed.items() <= locked.items() and (python != PYTHONS[0] or needed == locked)
        assert all(package["wheels"] for package in resolutions[platform, build, python])


def test_all_locks_share_the_versions_that_the_tests_run_on():
    common = versions("macos-arm64", "cpu")
    for target in LOCKS:
        assert common.items() <= versions(*target).items(), target
    if this_platform() in BUILDS:
        del common["pip"], common["setuptools"]  # An environment comes with these.
        assert {name: Version(Version(version(name)).public) for name in common} == common


@pytest.mark.parametrize("platform", ["windows-x64", "linux-x64"])
@pytest.mark.parametrize(("build", "release"), [("cu126", (12, 6)), ("cu130", (13, 0))])
def test_the_cuda_compiler_and_linker_are_of_torchs_own_release(platform, build, release):
    locked = versions(platform, build)
    tools = {name: number.release[:2] for name, number in locked.items() if "nvvm" in name or "nvcc" in name}
    tools |= {name: number.release[:2] for name, number in locked.items() if "nvjitlink" in name or "nvrtc" in name}
    assert len(tools) == 3 and set(tools.values()) == {release}


def test_all_that_the_backend_imports_is_declared_and_numba_is_capped():
    extras = PROJECT["optional-dependencies"]
    declared = {r.name: r for r in map(Requirement, [*PROJECT["dependencies"], *extras["train"]])}
    modules = {name.split(".")[0] for path in (ROOT / "backend").rglob("*.py") for name in imports(path)}
    providers = packages_distributions()
    for module in modules - {"", *sys.stdlib_module_names}:
        assert set(map(canonicalize_name, providers.get(module, [module]))) & declared.keys(), module
    tested = Version(version("numba"))
    assert f"{tested.major}.{tested.minor + 1}" not in declared["numba"].specifier


@pytest.mark.slow
def test_the_longest_installed_path_fits_windows_for_a_20_letter_user_name(resolutions, monkeypatch):
    cases = [case for case in resolutions if case[0] == "windows-x64" and case[2] in ("3.11", "3.13")]
    packages = [package for case in cases for package in resolutions[case]]

    def longest_in(url):
        with RemoteZip(url) as wheel:  # Python may write a compiled module beside each one.
            return max(len(name) + name.endswith(".py") * len("__pycache__/.cpython-313c") for name in wheel.namelist())

    with ThreadPoolExecutor(4) as pool:
        longest = len("/Lib/site-packages/") + max(pool.map(longest_in, {p["wheels"][0]["url"] for p in packages}))
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.delenv("VIEWSPLAT_HOME", raising=False)
    monkeypatch.setenv("LOCALAPPDATA", rf"C:\Users\{'x' * 20}\AppData\Local")
    folder = PureWindowsPath(str(environment.Environment.usual().folder))
    assert folder.parts[2:6] == ("x" * 20, "AppData", "Local", "ViewSplat")
    longest += len("+cu130")  # The longest is a licence of torch's, under a version that its own index makes longer.
    assert longest == LONGEST_PATH and len(str(folder)) + longest < 260
