import json
from dataclasses import astuple

import pytest

from desk.answers.lockfiles import changed_packages
from ingest.errors import DeskError, UsageError


@pytest.fixture
def diff(tmp_path):
    def call(old, new, encoding="utf-8"):
        (tmp_path / "old").write_text(old, encoding)
        (tmp_path / "new").write_text(new, encoding, newline="\r\n")
        return [astuple(change) for change in changed_packages(tmp_path / "old", tmp_path / "new")]

    return call


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_are_compared_by_their_normal_names(diff, encoding):
    old = "Pump_Kit==1.0  # pinned\nsame==2.0\ngone==1\nranged>=1.2,<2\nloose==3\n-e .\n"
    new = (
        "--index-url https://example.com\nranged~=1.4\nsame==2.0.0\nadded==1\nloose\n"
        "pump.kit[fast] == 2.0rc1 ; python_version > '3.9' \\\n    --hash=sha256:ab\n"
    )
    assert diff(old, new, encoding) == [("loose", "3", None), ("pump-kit", "1.0", "2.0rc1"), ("ranged", "1.2", "1.4")]


def test_included_requirements_count_and_a_cycle_ends(diff, tmp_path):
    (tmp_path / "base.txt").write_text("pump==2.0\n-r new\n")
    assert diff("pump==1.0", "-r base.txt") == [("pump", "1.0", "2.0")]


def test_npm_lock_files_of_either_layout_are_compared_by_top_level_copies(diff):
    old = {"lockfileVersion": 1, "dependencies": {"@acme/pump": {"version": "1.0.0"}, "tap": {"version": "1.0.0"}}}
    packages = {
        "": {"version": "9.0.0"},
        "node_modules/@acme/pump": {"version": "2.0.0-beta.1"},
        "node_modules/@acme/pump/node_modules/tap": {"version": "5.0.0"},
        "node_modules/tap": {"version": "1.0.0"},
    }
    new = {"lockfileVersion": 3, "packages": packages}
    assert diff(json.dumps(old), json.dumps(new)) == [("@acme/pump", "1.0.0", "2.0.0-beta.1")]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_project_files_give_versions_in_attributes_elements_and_properties(diff, encoding):
    old = """<?xml version="1.0" encoding="utf-16"?><Project xmlns="urn:msbuild"><ItemGroup>
        <PackageReference Include="acme.pump"><Version>8.0.1</Version></PackageReference>
        <PackageReference Include="Acme.Tap" Version="[1.0,2.0)" /></ItemGroup></Project>"""
    new = """<Project><PropertyGroup><Pump>9.0.0</Pump></PropertyGroup><ItemGroup>
        <PackageReference Include="Acme.Pump" Version="$(Pump)" />
        <PackageReference Include="Acme.Tap" version="2.*" /></ItemGroup></Project>"""
    assert diff(old, new, encoding) == [("Acme.Pump", "8.0.1", "9.0.0"), ("Acme.Tap", "1.0", "2.x")]


@pytest.mark.parametrize(
    ("new", "cause"),
    [
        ("pump: 2.0", "not a requirement"),
        ("-r missing.txt", "missing.txt cannot be read"),
        ('{"dependencies": {"pump": "^2"}}', "no lockfileVersion"),
        ('{"lockfileVersion": 3, "packages": []}', "not a package-lock.json"),
        ("pump", "gives no versions"),
        ("<Project>", "not a valid .csproj"),
        ("<html/>", "not a .csproj"),
        ("\0", "binary"),
    ],
)
def test_another_kind_of_file_is_refused_with_the_cause(diff, new, cause):
    with pytest.raises(DeskError, match=cause):
        diff("pump==1.0", new)


def test_files_of_two_ecosystems_are_not_compared(diff):
    with pytest.raises(UsageError, match="different kinds"):
        diff("pump==1.0", '<Project><PackageReference Include="pump" Version="2.0" /></Project>')
