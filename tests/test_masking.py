import json
import re
import unicodedata

import pytest

from fvstudy import StudyError, delex
from fvstudy.cli import main
from fvstudy.data.records import Pair, Stance
from fvstudy.runtime import Runtime
from fvstudy.transfer.casing import has_ordinary_case
from fvstudy.transfer.entities import EntityTagger
from fvstudy.transfer.masking import mask_pair, mask_texts
from fvstudy.transfer.numeric import numeric_mentions
from fvstudy.transfer.schemes import with_senses
from fvstudy.transfer.settings import MaskSettings
from fvstudy.transfer.tags import Mention, merge_mentions, spell_out, spelt_spans
from tests.helpers import write_jsonl

TYPES = {"P": "PERSON", "L": "LOCATION", "N": "NUMBER"}


def masked(claim, evidence):
    """Mentions are marked as P[Ada]."""
    mentions = {}
    for marked in (claim, evidence):
        text, found = "", []
        for kind, name, plain in re.findall(r"([PLN])\[(.*?)\]|(.)", marked, re.DOTALL):
            found += [Mention(len(text), len(text) + len(name), TYPES[kind])] if kind else []
            text += name + plain
        mentions[text] = found
    pair = mask_pair(Pair("0", *mentions, Stance.AGREE), mentions)
    return pair.claim, pair.evidence


def test_ids_count_by_type_and_side_and_a_repeated_entity_keeps_its_tag():
    assert masked("P[Ada] met P[Mary] in L[Rome].", "L[Oslo], L[Bern],\n L[OSLO] (P[Mary]).") == (
        "PERSON-c1 met PERSON-c2 in LOCATION-c1.",
        "LOCATION-e1, LOCATION-e2,\n LOCATION-e1 (PERSON-c2).",
    )


@pytest.mark.parametrize(
    ("claim", "evidence", "tag"),
    [
        ("P[Marie Curie]", "P[Curie]", "PERSON-c1"),
        ("P[Curie]", "P[Marie Curie]", "PERSON-c1"),
        ("P[Marie Curie]", "L[Curie]", "PERSON-c1"),  # the claim's type wins
        ("P[Marie Curie]", "P[Pierre Curie]", "PERSON-e1"),  # overlap is not enough
        ("L[New York] or L[York]", "L[York]", "LOCATION-c2"),  # the closest match
        ("N[1,500]", "N[1]", "NUMBER-e1"),
        ("P[Ada]", "P[-]", "-"),
    ],
)
def test_an_evidence_mention_takes_the_tag_of_a_claim_mention_that_holds_it(claim, evidence, tag):
    assert masked(claim, evidence)[1] == tag


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("March 3, 1990", "DATE"), ("3rd May 1990", "DATE"), ("May 1990", "DATE"), ("1990", "DATE"),
        ("1970s", "DATE"), ("Monday", "DATE"), ("2020-01-31", "DATE"), ("19th century", "DATE"),
        ("5:30 pm", "TIME"), ("$2.5 million", "MONEY"), ("900 euros", "MONEY"), ("12%", "PERCENT"),
        ("three weeks", "DURATION"), ("2000 years", "DURATION"), ("27th", "ORDINAL"),
        ("twenty-first", "ORDINAL"), ("5,895", "NUMBER"), ("sixty-four", "NUMBER"),
        ("seventeen", "NUMBER"), ("1999.5", "NUMBER"),
    ],
)  # fmt: skip
def test_numeric_mentions(text, kind):
    assert numeric_mentions(f"It was {text}, then.") == [Mention(7, 7 + len(text), kind)]


def test_words_that_only_look_numeric_are_left():
    assert numeric_mentions("May someone often weigh an MP3 in the tent?") == []


def test_a_name_wins_over_a_number_inside_it():
    name, inside, outside = Mention(5, 14, "MISC"), Mention(12, 14, "NUMBER"), Mention(0, 4, "DATE")
    assert merge_mentions([name], [outside, inside]) == [outside, name]


def test_a_tag_reaches_the_model_as_a_word_and_an_id():
    assert spell_out("PERSON-c1's DATE-e20, MISC-e21 X-c1") == "person C1's date E20, misc E1 X-c1"


@pytest.mark.slow
@pytest.mark.parametrize("filler", [80, 150])  # near the end of the model's input, and past it
def test_a_real_model_tags_names_also_late_in_a_long_text(filler):
    claim = "Marie Curie moved to Zürich in 1891."
    evidence = "It rained all day. " * filler + "Then Curie left Zürich for two weeks."
    pair = Pair("0", claim, evidence, Stance.AGREE)
    for dates, year in ((True, "DATE-c1"), (False, "1891")):
        tagger = EntityTagger(MaskSettings(dates_and_ordinals=dates), Runtime())
        result = mask_pair(pair, tagger([claim, evidence]))
        assert result.claim == f"PERSON-c1 moved to LOCATION-c1 in {year}."
        assert result.evidence == (
            "It rained all day. " * filler + "Then PERSON-c1 left LOCATION-c1 for DURATION-e1."
        )


@pytest.mark.parametrize(
    ("scheme", "kinds", "tags", "spelt"),
    [
        ("oa-ner+ss", ("NATURAL_OBJECT", "social"), "NATURAL_OBJECTc1 sociale1n't",
         "natural object C1 social E1 n't"),
        ("figer", ("written_work", "date"), "written_workC1 dateE1n't",
         "written work C1 date E1 n't"),
    ],
)  # fmt: skip
def test_each_scheme_has_its_own_spelling_and_reaches_the_model_alike(scheme, kinds, tags, spelt):
    both = [Mention(0, 3, kinds[0]), Mention(4, 7, kinds[1])]
    mentions = {"One": both[:1], "One didn't": both}
    assert mask_texts("One", "One didn't", mentions, scheme)[1] == tags
    assert spell_out(f"{tags} price1", scheme) == f"{spelt} price1"
    inside = [spelt[start:end].strip() for start, end in spelt_spans(tags, scheme)]
    assert " ".join([*inside, "n't"]) == spelt


def test_an_entity_wins_over_a_supersense_except_misc():
    entities = [Mention(0, 3, "PERSON"), Mention(4, 9, "MISC"), Mention(10, 16, "MISC")]
    senses = [Mention(0, 3, "GROUP"), Mention(4, 9, "FOOD")]
    assert [m.type for m in with_senses(entities, senses)] == ["PERSON", "FOOD", "MISC"]


@pytest.mark.parametrize(
    ("text", "ordinary"),
    [
        ("Neil Armstrong won the Presidential Medal of Freedom.", True),
        ("Marie Curie was in New York City.", True),
        ("'Whales' swim to Seville", True),
        ("Vincent Van Gogh", True),
        ("Whale Swims into the Mayor's Garden", False),
        ("WHALE SWIMS TO SEVILLE", False),
        ("whale swims to seville", False),
    ],
)
def test_only_a_text_whose_capitals_say_nothing_is_recased(text, ordinary):
    assert has_ordinary_case(text) == ordinary


def test_more_than_twenty_entities_keep_their_own_tags():
    evidence = masked("P[Ada]", " ".join(f"N[{number}]" for number in range(25)))[1]
    assert evidence.split() == [f"NUMBER-e{number}" for number in range(1, 26)]


def test_an_accent_aligns_however_it_is_encoded():
    decomposed = unicodedata.normalize("NFD", "L[Zürich], café")
    assert masked("L[Zürich]", decomposed)[1] == unicodedata.normalize("NFD", "LOCATION-c1, café")


@pytest.mark.slow
def test_delex_finds_names_whatever_the_case_and_changes_nothing_else(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    claim, evidence = "Angela Merkel flew to Paris on Monday", "  Merkel\tleft\n\nearly. 🙂 "
    pairs = [(recase(claim), evidence) for recase in (str, str.lower, str.upper, str.title)]
    assert delex([*pairs, ("", " ")]) == [
        *(
            (f"PERSON-c1 {verb} LOCATION-c1 {on} DATE-c1", "  PERSON-c1\tleft\n\nearly. 🙂 ")
            for verb, on in (
                ("flew to", "on"),
                ("flew to", "on"),
                ("FLEW TO", "ON"),
                ("Flew To", "On"),
            )
        ),
        ("", " "),
    ]
    path = write_jsonl(tmp_path / "in.jsonl", {"Claim": claim, "evidence": evidence, "Label": 7})
    assert main(["delex", str(path), "--scheme", "oa-ner", "-o", "out.jsonl"]) == 0
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {
        "Claim": "PERSON-c1 flew to LOCATION-c1 on DATE-c1",
        "evidence": "  PERSON-c1\tleft\n\nearly. 🙂 ",
        "Label": 7,
    }


@pytest.mark.parametrize(
    ("scheme", "message"), [("figer", "PROFILE typer` makes it"), ("ner", "is not one of oa-ner")]
)
def test_delex_says_how_to_get_a_missing_tagger(tmp_path, monkeypatch, scheme, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(StudyError, match=message):
        delex([("a", "b")], scheme)
