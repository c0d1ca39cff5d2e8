import pytest
from hypothesis import given
from hypothesis import strategies as st

from storm.core.records import Passage
from storm.core.words import split_sentences, words
from storm.evidence.quotes import spans


def quotes(text):
    return [text[a:b] for a, b in spans(Passage(text=text, url="a", title="A"))]


@pytest.mark.parametrize(
    "text",
    [
        "Die Brücke wurde am 7. März 1931 eröffnet und trägt ca. 2,5 Mio. Autos.|Sie ist alt.",
        "Im 18. Jahrhundert gab es u. a. Salz bzw. Öl.|Der 1. FC Elm kam auf den 3. Platz.",
        "Es waren nur 12.|Die anderen gingen, vgl. Abs. 3 Nr. 4.|Das war 1962.|Meier blieb.",
        "M. Dupont est né en 50 av. J.-C. à Lyon.|Il est parti.",
        "El Sr. Gómez vive en EE. UU. desde 2010.|La Dra. Ruiz no.",
        "Dne 3. října byla otevřena tzv. Velká přehrada.|Stála mnoho.",
        "Dæmningen forsyner bl.a. Århus og Vejle.|Den er gammel.",
        "Он жил на ул. Ленина.|Это стоило 5 млн. рублей.",
        "डॉ. राम ने बांध देखा।|वह ऊँचा है।",
        "เขื่อนสร้างเสร็จในปี พ.ศ. 2505 โดย ดร. สมชาย",
        "彼は「行く。」と言った。|橋は古い。",
        "The score was 12.|Smith left on Jan. 5 with Dr. Ng.|It rained.",
        "Smith won 12.|Jones lost.",
    ],
)
def test_sentences_end_rightly_with_no_language_given(text):
    assert split_sentences(text.replace("|", " ")) == text.split("|")


def test_a_paragraph_of_any_length_is_split_alike():
    sentences = [f"Er kam am {n % 28 + 1}. Mai mit ca. {n} Mio. Mark an." for n in range(500)]
    assert split_sentences(" ".join(sentences)) == sentences


@given(st.lists(st.sampled_from(["der 3. ", "Die ", "the ", "เขื่อน" * 9, " ", "\n", "語。", "a. "])))
def test_no_text_is_lost_between_sentences(parts):
    text = "".join(parts)
    assert "".join("".join(split_sentences(text)).split()) == "".join(text.split())


@pytest.mark.parametrize(
    "sentence",
    [
        "JAXAは2003年に設立された。",
        "تأسست وكالة ESA في عام 1975.",
        "ISRO की स्थापना 1969 में हुई थी।",
        "สะพานแห่งนี้เปิดใช้ในปี 2475 และยาว 230 เมตร",
        "这座桥连接两岸，" * 30 + "全长九百米。",
    ],
)
def test_a_sentence_in_any_script_is_evidence(sentence):
    assert quotes(sentence) == [sentence]


@pytest.mark.parametrize("text", ["THE BRIDGE IS NOW OPEN.", "หน้าแรก", "ติดต่อเรา", "关于我们"])
def test_shouting_and_menus_are_not(text):
    assert quotes(text) == []


def test_a_long_thai_paragraph_is_quoted_whole_in_parts():
    text = " ".join(["สะพานแห่งนี้เปิดใช้ในปี 2475 และยาว 230 เมตร"] * 30)
    found = quotes(text)
    assert " ".join(found) == text
    assert len(found) > 3 and all(part.startswith("สะพาน") for part in found)


def test_words_keep_their_vowel_signs():
    assert words("बांध ऊँचा") == ["बांध", "ऊँचा"]
    assert set(words("เขื่อน")) <= set(words("สร้างเขื่อนดิน"))
