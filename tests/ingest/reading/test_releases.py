import pytest


@pytest.mark.parametrize(
    ("heading", "version"),
    [
        ("## [1.2.0] - 2024-03-01", "1.2.0"),
        ("## <small>[1.2.1](https://example.com/compare/v1.2.0...v1.2.1) (2024-03-01)</small>", "1.2.1"),
        ('<h2 id="top"><a href="#top">v1.2.0</a></h2>', "1.2.0"),
        ("1.2.0 / 2024-03-01\n==========", "1.2.0"),
        ("## Version 2.0.0-rc.1", "2.0.0-rc.1"),
        ("## Acme v1.2.0", "1.2.0"),
        ("## acme@1.2.0", "1.2.0"),
        ("## 2024-03-01, Version 1.2.0 (LTS)", "1.2.0"),
        ("## 1.2.0 (01.03.2024)", "1.2.0"),
        ("## 1.2.0 / 2024.03.01", "1.2.0"),
        ("## 2024.03.01", "2024.03.01"),
        ("## 2024-03-01", "2024-03-01"),
        ('## 1.2.0 "Marmot"', "1.2.0"),
        ("## 🎉 v1.2.0b3 (1st March, 2024)", "1.2.0b3"),
        ("## Changes in Acme 1.2", "1.2"),
        ("## v12", "12"),
        ("v1.2.0 - March 1, 2024", "1.2.0"),
        ("**1.2.0**", "1.2.0"),
        ("## 1.2.0 (unreleased)", "1.2.0"),
        *((f"## {name}", "Unreleased") for name in ["[UNRELEASED]", "master (unreleased)", "Next", "dev", "vNext"]),
        ("## [Unreleased] - ReleaseDate", "Unreleased"),
    ],
)
def test_a_release_heading_gives_its_version(records, heading, version):
    assert records(f"# Changelog\n\n{heading}\n\n- Fix the pump.\n") == [(version, "fixed", "Fix the pump.")]


@pytest.mark.parametrize(
    "heading",
    [
        "Python 3.12 support",
        "Upgrading to Node 18",
        "Migrating from v1",
        "Upgrading to 2.0",
        "3.1 Setting up",
        "TLS 1.3",
    ],
)
def test_a_version_in_a_heading_within_a_release_opens_no_other(read, heading):
    document = read(f"## 2.0.1\n\n### {heading}\n\n- Turn the valve.\n")
    assert document.versions == ("2.0.1",)


def test_numbered_chapters_are_no_releases(read):
    document = read("# Handbook\n\n## 1.1 Refunds\n\nAsk.\n\n## 1.2.3 Returns\n\nPost it.\n", "handbook.md")
    assert (document.package, document.versions) == (None, ())
    assert [part.text for part in document.passages] == [
        "Handbook > 1.1 Refunds\nAsk.",
        "Handbook > 1.2.3 Returns\nPost it.",
    ]


def test_a_heading_with_two_versions_gives_its_changes_to_both(records):
    assert [version for version, _, _ in records("## 2.0.1 and 1.9.4\n\n- Fix the pump.\n")] == ["2.0.1", "1.9.4"]


def test_headings_of_the_same_rank_stay_in_their_release(records):
    text = "## 2.0.0\n\n## Removed\n\n- Remove `a`.\n\n# 1.0.0\n\n- Add `a`.\n\n# Older releases\n\nAsk us.\n"
    assert [version for version, _, _ in records(text)] == ["2.0.0", "1.0.0", None]


def test_releases_nest_in_a_series_and_in_a_final_release(read):
    text = "# Changelog for 2.x\n\n## 2.0.0\n\n- New pump.\n\n### 2.0.0-beta.1 (2024-01-01)\n\n- Drop the valve.\n"
    assert read(text).versions == ("2.0.0", "2.0.0-beta.1")


def test_a_hash_in_code_is_no_heading(read):
    document = read("## 1.0.0\n\n- Run:\n\n  ```sh\n  # 2.0.0\n  ```\n\n```\n## 3.0.0\n```\n")
    assert document.versions == ("1.0.0",)
    assert "# 2.0.0" in document.passages[0].text


def test_an_empty_release_is_covered_but_one_that_links_elsewhere_is_not(read):
    text = "## 2.0.1\n\n## 2.0.0\n\n- New pump.\n\n## 1.0.0\n\nSee [the 1.0 changelog](https://example.com/1).\n"
    assert read(text).versions == ("2.0.1", "2.0.0")


@pytest.mark.parametrize(
    ("source", "start", "version"),
    [
        ("acme/releases/4.2.1.md", "", "4.2.1"),
        ("acme/v4.2.1.md", "", "4.2.1"),
        ("acme/relnotes/release_4_2.md", "", "4.2"),
        ("acme/acme-3.x/breaking-changes.md", "", "3.x"),
        ("acme/4.0/notes.md", "# Acme 4\n\n", "4.0"),
        ("acme/migrating_to_8.md", "", "8"),
        ("acme/upgrade-v3-to-v4.md", "", "4"),
        ("acme/blog/2024-04-25-acme-19-upgrade-guide.md", "", "19"),
        ("acme/post.md", "---\nversion: 1.10\n---\n", "1.10"),
        ("acme/post.md", '+++\ntitle = "What\'s new in Acme 7"\n+++\n', "7"),
        ("acme/migration.md", "# Migration from v7\n\n", "8.0"),
        ("acme/migration.md", "---\ndescription: Migrating from Acme V1.\n---\n", "2.0"),
        ("acme/upgrading/v6.md", "# Upgrading from v6\n\n", "7.0"),
        ("acme/UPGRADING.md", "# Upgrade guide\n\n## 5.x to 6.0\n\n", "6.0"),
        ("acme/migrate-from-gadget-v1-to-v2.md", "# Migrate from Gadget v1 to v2\n\n", None),
        ("acme/guide/01-intro.md", "", None),
        ("acme/blog/2024/hello.md", "", None),
    ],
)
def test_a_whole_file_can_belong_to_one_release(read, source, start, version):
    assert {part.version for part in read(f"{start}The pump turns left.\n", source).passages} == {version}
