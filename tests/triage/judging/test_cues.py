import pytest
from hypothesis import given
from hypothesis import strategies as st

from desk.triage.judging.alarms import RULES, find_alarms
from desk.triage.judging.cues import _phrases, find_cues, stem
from desk.triage.judging.decisions import ESCALATIONS


def labels(text):
    return {cue.label for cue in find_cues(text)}


def alarms(text):
    return {alarm.kind for alarm in find_alarms(list(find_cues(text)), text)}


@pytest.mark.parametrize("forms", ["charge charges charged charging", "drop drops dropped", "query queries queried"])
def test_a_words_forms_share_a_stem(forms):
    assert len({stem(word) for word in forms.split()}) == 1


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Please refund us.", "repay"),
        ("We don’t want a refund.", "denied repay"),
        ("we dont want a refund", "denied repay"),
        ("There is still no refund.", "repay"),
        ("It is not slow, it is down.", "down"),
        ("The site isn't down.", "denied down"),
        ("We had an outage last month.", "past down"),
        ("It has been down since last Monday.", "down"),
        ("Last week's outage is happening again.", "down"),
        ("How do we avoid an outage?", "supposed down"),
    ],
)
def test_a_cue_is_read_with_its_mood(text, label):
    name = label.split()[-1]
    assert {found for found in labels(text) if found.split()[-1] == name} == {label}


def test_an_alarm_needs_its_cues_in_one_sentence():
    assert alarms("Production is down.") == {"outage"}
    assert alarms("Production is on version 4. The mirror is down.") == set()
    assert alarms("Staging is down but production is fine.") == set()


def test_rules_name_only_cues_and_escalations_that_exist():
    known = {name for names in _phrases().values() for name in names}
    assert {name.split()[-1] for rule in RULES for name in rule.needs + rule.unless} <= known
    assert {rule.kind for rule in RULES} == set(ESCALATIONS)


@given(
    st.lists(st.sampled_from(["no", "not", "n't", "down", "refund", "can", ",", ".", "\n", "’"]) | st.text(max_size=5))
)
def test_any_text_gives_cues_in_order(words):
    numbers = [cue.sentence for cue in find_cues(" ".join(words))]
    assert numbers == sorted(numbers)


def test_a_possessive_after_a_full_stop_starts_no_sentence():
    assert alarms("Example Inc.'s production is down for all customers") == {"outage"}
