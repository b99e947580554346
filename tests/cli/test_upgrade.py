def test_all_adds_what_cannot_break(stocked, cli):
    def kinds(*flags):
        return {change["kind"] for change in cli("upgrade", "React", "18", "19", "--json", *flags).json}

    assert kinds() == {"breaking", "removed"}
    assert kinds("--all") == {"breaking", "removed", "added"}


def test_markdown_is_a_task_list_by_kind_with_sources(stocked, cli):
    out = cli("upgrade", "react", "18", "19", "--markdown").out
    assert out.index("### Breaking changes") < out.index("### Removed")
    assert out.count("- [ ] ") == out.count("react/CHANGELOG.md:") == 8


def test_a_diff_lists_each_changed_package_and_names_those_without_notes(stocked, cli, tmp_path):
    (tmp_path / "old.txt").write_text("urllib3==1.26.0\ngasket==1.0\nsame==1\n")
    (tmp_path / "new.txt").write_text("urllib3==2.0.2\ngasket==2.0\nsame==1\n")
    out = cli("upgrade", "--diff", tmp_path / "old.txt", tmp_path / "new.txt").out
    assert "method_whitelist" in out and "gasket 1.0 to 2.0: no notes" in out
    assert "Python 3.7" not in out and "same" not in out


def test_an_unknown_package_fails_and_names_the_known_ones(stocked, cli):
    ran = cli("upgrade", "gasket", "1", "2")
    assert ran.status == 1 and "react, urllib3" in ran.err
