from hypothesis import given
from hypothesis import strategies as st

from ingest.reading import blocks
from ingest.reading.inline import letters

CHANGE = """
    # Breaking changes in Acme 3

    | Change | Impact |
    |---|---|
    | [Pumps turn left](#left) | High |

    - [Pumps turn left](#left)

    ## High-impact changes

    <a name="left"></a>
    ### Pumps turn left

    [Tracking issue #7](https://example.com/issues/7)

    #### Old behavior

    They turned right.

    **New behavior**

    They turn left, as <xref:Acme.Pumps.Pump.Turn*> shows.

    #### Why

    Hoses kinked.

    #### Mitigations

    ##### [Acme 4](#tab/v4)

    ```python
    # swap them
    pump.swap()
    ```
"""


def test_the_parts_of_one_change_share_an_entry_and_summaries_are_left_out(read):
    passages = read(CHANGE, "acme/breaking.md").passages
    assert [(part.role, part.body) for part in passages] == [
        ("old", "Old behavior: They turned right."),
        ("body", "New behavior: They turn left, as `Pump.Turn` shows."),
        ("why", "Why: Hoses kinked."),
        ("mitigation", "Mitigations: Acme 4:\n```\n# swap them\npump.swap()\n```"),
    ]
    assert {(part.entry, part.version, part.kind, part.title, part.context) for part in passages} == {
        (12, "3", "breaking", "Pumps turn left", "Pumps turn left\n")
    }
    assert passages[0].lines == (16, 18)
    assert "swap" not in passages[-1].gist


def test_a_paragraph_can_open_the_mitigation(read):
    text = "# Migrate to v9\n\n## Pumps turn left\n\nThey do.\n\n**To address:** Swap the hoses.\n"
    assert [part.role for part in read(text, "acme/migrate.md").passages] == ["body", "mitigation"]


def test_children_of_a_label_are_changes_that_keep_the_label(records):
    assert records("## 2.0.0\n\n* remove:\n  - `prime()`\n  - Node 8 support\n* add:\n  - `fill()`\n") == [
        ("2.0.0", "removed", "remove: `prime()`"),
        ("2.0.0", "removed", "remove: Node 8 support"),
        ("2.0.0", "added", "add: `fill()`"),
    ]


def test_children_that_explain_a_change_stay_with_it(read):
    [part] = read(
        "## 2.0.0\n\n* `drain()` accepts only whole litres\n  * fractions throw\n  * so do strings\n"
    ).passages
    assert part.text == "`drain()` accepts only whole litres\n- fractions throw\n- so do strings"
    assert part.lines == (3, 5)


def test_an_entry_that_does_not_say_it_was_removed_shows_its_heading(records):
    assert [text for _, _, text in records("## 2.0.0\n\n### Removed\n\n- `prime()`\n- Remove `fill()`\n")] == [
        "Removed\n`prime()`",
        "Remove `fill()`",
    ]


def test_a_change_that_is_struck_through_is_reverted(read):
    text = "## 2.0.0\n\n### Breaking changes\n\n- ~~Pumps turn left~~ Reverted\n\n#### ~~Taps leak~~\n\nThey did.\n"
    assert [(part.reverted, part.breaks) for part in read(text).passages] == [(True, False)] * 2


def test_text_loses_targets_and_hashes_and_the_gist_loses_credits(read):
    [part] = read(
        "## 1.0.1\n\n* **pump:** keep `<a>*b*</a>` in List&lt;T&gt; and `__init__` by @ann in "
        "https://example.com/a/b/pull/12 ([abc1234](https://example.com/commit/abc1234))\n\n"
        "## New Contributors\n\n* @ann made their first contribution\n\n"
        "**Full Changelog**: https://example.com/compare/v1.0.0...v1.0.1\n"
    ).passages
    assert part.text == "pump: keep `<a>*b*</a>` in List<T> and `__init__` by @ann in #12"
    assert part.gist == "pump: keep <a>*b*</a> in List<T> and __init__"


def test_markdown_inside_components_and_admonitions_is_read(records):
    text = """
        import Tabs from '@theme/Tabs';

        ## 1.0.0

        {/* hidden */}

        <Callout type="warning">
        Fix the pump first.
        </Callout>

        !!! warning

            Taps drip.
    """
    assert [text for _, _, text in records(text, "acme/CHANGELOG.mdx")] == [
        "Fix the pump first.",
        "Warning:\nTaps drip.",
    ]


def test_adding_an_entry_leaves_the_others_as_they_were(read):
    old = "## Unreleased\n\n- Fix the pump.\n\n## 1.0.0\n\n- Add a pump.\n"
    new = old.replace("## Unreleased\n\n", "## 1.0.1\n\n- Fix the tap.\n")
    before, after = ([(part.text, part.gist) for part in read(text).passages] for text in (old, new))
    assert after[1:] == before


def test_a_file_reads_the_same_however_it_is_windowed(read, monkeypatch):
    text = "".join(f"1.{n}.0\n-----\n\n- one\n  - two\n- three\n\n```\n# 9.9\n\n- four\n```\n\n" for n in range(9))
    whole = read(text)
    for size in range(1, 14):
        monkeypatch.setattr(blocks, "WINDOW_LINES", size)
        assert read(text) == whole


WORDS = st.lists(
    st.sampled_from(["pump", "valve.", "`a_b()`", "流量计", "x" * 90, "Übergröße"]), min_size=1, max_size=40
)


@given(WORDS, st.integers(1, 30), st.sampled_from(["{}", "- {}", "- Top\n  - {}", "```\n{}\n```", "### {0}\n\n{0}"]))
def test_long_entries_are_cut_to_fit_and_lose_no_word(read, embedder, words, times, layout):
    line = " ".join(words * times)
    passages = read("## 1.0.0\n\n" + layout.format(line)).passages
    assert all(embedder.fits(part.text) and len(part.text) < 2000 for part in passages)
    assert letters(line) in letters("".join(part.body for part in passages))


def test_myst_roles_read_as_sphinx_ones_do(records):
    assert records("## 1.0.0\n\n- Fix {meth}`~acme.prime`. {pr}`12`") == [("1.0.0", "fixed", "Fix `acme.prime`. #12")]


def test_a_pre_releases_heading_within_a_release_is_no_topic(records):
    assert records("# 2.0.0\n\n## since rc.1\n\n- Remove `boost`") == [("2.0.0", "removed", "Remove `boost`")]
