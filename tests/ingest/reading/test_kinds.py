import pytest


@pytest.mark.parametrize(
    ("heading", "kind"),
    [
        ("### ⚠ BREAKING CHANGES", "breaking"),
        ("### Backward-incompatible Changes:", "breaking"),
        ("### Major Changes", "breaking"),
        ("### Non-breaking changes", "changed"),
        ("### Removed", "removed"),
        ("### Deprecation removals", "removed"),
        ("### Removals and deprecations", "deprecated"),
        ("**Security**", "security"),
        ("Bug fixes:", "fixed"),
        ("### :rocket: New Features", "added"),
        ("### What's Changed", "changed"),
        ("### Improved Documentation", "other"),
    ],
)
def test_a_heading_gives_its_kind_to_the_entries_below(read, heading, kind):
    assert [part.kind for part in read(f"## 1.2.0\n\n{heading}\n\n- The blue pump.\n").passages] == [kind]


@pytest.mark.parametrize(
    ("entry", "kind", "breaks"),
    [
        ("**Breaking:** pumps turn left", "breaking", True),
        ("feat(pump)!: turn left", "breaking", True),
        ("[#12](https://example.com/12): **(Breaking)** Pumps turn left. ([@ann][])", "breaking", True),
        ("Pumps turn left. This is a breaking change.", "breaking", True),
        ("Fix a bug breaking the pump", "fixed", False),
        ("This is not a breaking change", "changed", False),
        ("Drop support for Python 3.7", "removed", True),
        ("[Pump] Remove `prime()`", "removed", True),
        ("The deprecated `prime` argument has been removed", "removed", True),
        ("Remove unused imports", "other", False),
        ("`prime` is deprecated and will be removed in 2.0", "deprecated", False),
        ("Escape names (CVE-2024-12345)", "security", False),
        ("f4b3af5 Fix: leak in the pump (#12) (Ann Example)", "fixed", False),
        ("Upgrade: Gasket 3.1", "other", False),
        ("🐛 Fix the pump", "fixed", False),
        ("Add `Pump.drain()`", "added", False),
        ("`drain()` now raises `ValueError` when dry", "changed", True),
        ("Rename `prime` to `fill`", "changed", True),
        ("`drain()` no longer crashes when dry", "changed", False),
        ("Faster draining", "changed", False),
    ],
)
def test_an_entry_with_no_kind_heading_is_sorted_by_its_words(read, entry, kind, breaks):
    [part] = read(f"## 1.2.0\n\n- {entry}\n").passages
    assert (part.kind, part.breaks) == (kind, breaks)


def test_a_removal_among_chores_breaks_only_when_it_ends_support(read):
    document = read("## 1.2.0\n\n### Chores\n\n- Remove the old build script\n- Drop support for Node 16\n")
    assert [part.breaks for part in document.passages] == [False, True]


def test_all_that_changed_in_a_major_release_can_break(read):
    text = "".join(f"## {version}\n\n### Changed\n\n- Pumps turn left.\n\n" for version in ["2.1.0", "2.0.0"])
    assert [part.breaks for part in read(text).passages] == [False, True]


def test_a_migration_guide_lists_what_breaks_but_its_preamble_does_not(read):
    text = "# Migrating to v2\n\nWelcome.\n\n## Install\n\nRun pip.\n\n## Pumps turn left\n\nSwap the hoses.\n"
    assert [part.kind for part in read(text, "acme/guide.md").passages] == ["other", "other", "breaking"]
