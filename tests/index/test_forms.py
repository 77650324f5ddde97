"""Words in other languages, inside names and compounds, half typed and misspelt; and questions about a time."""

import pytest
import snowballstemmer

from cortex_git import Cortex
from cortex_git.notes.language_table import LANGUAGES
from cortex_git.notes.languages import detect
from cortex_git.notes.words import inner_words, words
from tests.support import commit, write

# A sentence, another form of one of its words, and that word. Model-written.
SENTENCES = {
    "german": ("Wir haben die Verträge unterschrieben.", "Vertrages", "Verträge"),
    "spanish": ("Los niños cantaban en la escuela.", "cantaron", "cantaban"),
    "french": ("Nous avons vendu les chevaux.", "cheval", "chevaux"),
    "portuguese": ("Ela não gostou das informações.", "gostaram", "gostou"),
    "italian": ("Abbiamo parlato della riunione.", "parlavano", "parlato"),
    "dutch": ("Wij hebben de boeken niet gelezen.", "boekje", "boeken"),
    "swedish": ("Jag har inte sett flickorna.", "flickor", "flickorna"),
    "finnish": ("Hän on asunut talossa ja mökillä.", "talosta", "talossa"),
    "polish": ("To jest rozmowa, która się udała.", "rozmowami", "rozmowa"),
    "czech": ("Byl jsem už ve městě.", "městem", "městě"),
    "turkish": ("Bu kitapları okumak için aldım.", "kitaplardan", "kitapları"),
    "romanian": ("Am vorbit cu profesorii și părinții.", "profesorului", "profesorii"),
    "hungarian": ("Ez egy levél, és nem a kertben van.", "kertek", "kertben"),
    "indonesian": ("Saya sudah membaca buku itu.", "dibaca", "membaca"),
    "russian": ("Мы подписали договоры.", "договором", "договоры"),
    "arabic": ("هذا هو الكتاب", "كتابه", "الكتاب"),
    "greek": ("Οι άνθρωποι ήρθαν.", "ανθρώπους", "άνθρωποι"),
    "hindi": ("लड़कियाँ घर में हैं", "लड़कियों", "लड़कियाँ"),
}


@pytest.fixture
def heard():
    return []


@pytest.fixture
def base(kb, heard):
    with Cortex.open(kb.root, notify=heard.append) as listening:
        yield listening


def names(hits):
    return [hit.path.removesuffix(".md") for hit in hits]


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.marks(hit.snippet)]


def test_every_language_that_snowball_stems_is_known():
    known = {*LANGUAGES, "english", "porter", "dutch_porter"}
    assert set(LANGUAGES) <= set(snowballstemmer.algorithms())
    assert set(snowballstemmer.algorithms()) - known <= {"earlymodernenglish", "ukrainian"}
    for name, language in LANGUAGES.items():
        assert name in detect(language.stop_words, words(language.stop_words))


def test_english_with_code_or_names_is_only_english():
    for text in (
        "Run `ls -la` in the de locale.",
        "Meet at the café in Zürich.",
        "x = y + z",
        "The war is over.",
    ):
        assert detect(text, words(text)) == [], text


def test_a_mixed_base_stems_each_note_in_its_language(base, heard):
    files = {f"n{number}.md": each[0] for number, each in enumerate(SENTENCES.values())}
    commit(base.root, files | {"english.md": "The runners were running."})
    for path, (_, typed, written) in zip(files, SENTENCES.values(), strict=True):
        for when in ({}, {"at": "HEAD"}, {"ever": True}):
            assert [(hit.path, marked(hit)) for hit in base.query(typed, **when)] == [(path, [written])], (
                typed
            )
    assert names(base.query("runs")) == ["english"] and heard == []


def test_one_note_may_mix_languages(base, heard):
    english = "This is what we have been told about the deployments, and it is all that they said. "
    write(
        base.root, "n.md", f"{english} Wir haben die Verträge nicht mit der Post geschickt. Мы ждём ответа."
    )
    assert [len(base.query(word)) for word in ("deploying", "Vertrages", "ответом")] == [
        1,
        1,
        1,
    ] and not heard


def test_stop_words_are_those_of_the_questions_language(kb):
    texts = {"filler": "Wer war das, und wo ist die Post?", "haus": "Ein Haus.", "war": "The war memorial."}
    commit(
        kb.root,
        {f"{name}.md": text for name, text in (texts | {"m": "A memorial.", "t": "The tea."}).items()},
    )
    assert names(kb.query("Wo ist das Haus?")) == ["haus"]
    assert names(kb.query("war memorial"))[0] == "war"
    assert names(kb.query("wer und wo")) == ["filler"]


def test_words_inside_names(kb):
    found = inner_words("a.parseHTTPHeaders(userIDs, utf8Text) Plain URLs aB3xKq9Zr")
    assert " ".join(word for word, _ in found) == "parse http headers user ids utf text"
    commit(
        kb.root, {"a.md": "JavaScript " * 5 + "throws MissingInvoiceError.", "b.md": "Java, and more Java."}
    )
    assert [marked(hit) for hit in kb.query("invoices")] == [["Invoice"]]
    assert names(kb.query("java")) == ["b", "a"]


@pytest.mark.parametrize(
    ("typed", "name", "tried"),
    [
        ("thermo", "heat", "thermostat"),
        ("aut", "auth", "auth, authentication"),
        ("authentcation", "auth", "authentication"),
        ("autehntication", "auth", "authentication"),
        ("versicherung", "bike", "fahrradversicherung"),
        ("postgresql", "db", "postgres"),
        ("refreshToken", "auth", "refresh, token"),
    ],
)
def test_a_word_that_no_node_has_is_guessed_at_and_that_is_said(base, heard, typed, name, tried):
    texts = {"heat": "A thermostat.", "auth": "Authentication by refresh_token.", "db": "We run Postgres."}
    commit(base.root, {f"{n}.md": text for n, text in (texts | {"bike": "Die Fahrradversicherung."}).items()})
    for when in ({}, {"at": "HEAD"}, {"ever": True}):
        (hit,) = base.query(typed, **when)
        assert hit.path == f"{name}.md" and marked(hit)
        assert heard.pop() == f'no node has "{typed.lower()}", so these were tried: {tried}'
    assert names(base.recall(typed)) == [name]
    assert base.query(f'"{typed}"') == []


def test_a_word_that_is_there_is_not_guessed_at(base, heard):
    texts = {
        "a": "Versicherung, PostgreSQL, build 12345.",
        "b": "Fahrradversicherung, Postgres, build 12346.",
    }
    commit(base.root, {f"{name}.md": text for name, text in texts.items()})
    assert names(base.query("versicherung")) == ["a"]
    assert sorted(names(base.query("*versicherung"))) == names(base.query("postgresql")) == ["a", "b"]
    assert base.query("12347") == [] and heard == []


def test_guesses_and_languages_know_of_nothing_later(base, heard):
    commit(base.root, {"a.md": "The thermostat of the war.", "b.md": "A war."}, at="2024-01-10T12:00Z")
    asked = ["thermo", "thermometr", "die war der thermostat", "*mo"]

    def answers(**when):
        heard.clear()
        return [[(hit.path, hit.score) for hit in base.query(text, **when)] for text in asked], list(heard)

    before = answers()
    commit(base.root, {"c.md": "Das war der Thermometer.", "a.md": "Gone."}, at="2024-03-10T12:00Z")
    assert names(base.query("thermometr")) == names(base.query("thermo", at="2024-04")) == ["c"]
    assert answers(at="2024-02") == before


def test_a_question_about_a_time_gives_what_was_written_then(kb):
    commit(kb.root, {"log.md": "- Old.\n", "learn.md": "I learn 3 things in March."}, at="2024-01-10T12:00Z")
    commit(kb.root, {"log.md": "- Old.\n- Otters hold hands.\n", "b.md": "Kelp."}, at="2024-03-03T12:00Z")
    last = commit(kb.root, {"log.md": "- Old.\n- Otters hold hands.\n- Later.\n"}, at="2024-03-04T12:00Z")
    question = "What did I learn on 3 March?"
    for when in ({}, {"at": last}, {"at": "2024-06"}):
        assert [(hit.path, hit.line) for hit in kb.query(question, **when)] == [("b.md", 1), ("log.md", 2)]
        found = [(each.text, each.valid_from.day) for each in kb.recall(question, **when)]
        assert found == [("Kelp.", 3), ("- Otters hold hands.", 3)]
    assert kb.recall(question, at="2024-02") == kb.query("what happened on 2024-03-05") == []
    assert names(kb.query("2024-03-04")) == ["log"]
