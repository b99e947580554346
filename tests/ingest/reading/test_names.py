import pytest

from ingest.reading.config import FolderConfig

NOTES = "## 1.0.0\n\n- Add a pump.\n"


@pytest.mark.parametrize(
    ("source", "start", "package"),
    [
        ("acme/CHANGELOG.md", "", "acme"),
        ("Acme/docs/releases/1.0.md", "", "acme"),
        ("acme/guide/pumps/notes.md", "", "acme"),
        ("acme-1.0/NEWS.md", "", "acme"),
        ("acme-docs/HISTORY.md", "", "acme"),
        ("semantic-release/CHANGELOG.md", "", "semantic-release"),
        ("acme/packages/acme-cli/CHANGELOG.md", "", "acme-cli"),
        ("node_modules/@acme/pump/CHANGELOG.md", "", "@acme/pump"),
        ("python/acme/CHANGELOG.md", "", "acme"),
        ("acme-changelog.md", "", "acme"),
        ("acme2.md", "", "acme2"),
        ("CHANGELOG.md", "# Acme Kit changelog\n\n", "acme-kit"),
        ("CHANGELOG.md", "# Changelog\n\n", "widget"),
        ("v1.0/pumps.md", "", "widget"),
        ("misc/post.md", "---\npackage: acme\n---\n", "acme"),
    ],
)
def test_the_package_comes_from_the_path_the_title_or_front_matter(read, source, start, package):
    document = read(start + NOTES, source, FolderConfig("widget"))
    assert {document.package, document.passages[0].package} == {package}


def test_aliases_are_the_spellings_that_the_document_supports(read):
    text = """
        # What's new in AW Kit 3 (AW3)

        Acme Widget Kit ships as `Contoso.AcmeWidgetKit` and `@contoso/awkit`, from https://github.com/contoso/awkit.
        It works with Other Widget Kit, `@types/awkit` and `Contoso.AcmeWidgetKitchen`.
    """
    assert set(read(text, "awkit/whatsnew.md").aliases) == {
        "AW",
        "AW Kit",
        "Acme Widget Kit",
        "Contoso.AcmeWidgetKit",
        "@contoso/awkit",
        "contoso/awkit",
    }
