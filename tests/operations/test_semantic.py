"""Search by meaning, with a real ONNX model so small that it knows only a few synonyms."""

import json
import shutil
import threading

import pytest
from click.testing import CliRunner

from cortex_git import Cortex, InvalidInput, StorageError, WriteRefused
from cortex_git.cli.app import cortex
from tests.support import commit, git

np = pytest.importorskip("numpy", reason="the semantic extra is not installed")
onnx = pytest.importorskip("onnx", reason="onnx builds the test's model")
pytest.importorskip("onnxruntime", reason="the semantic extra is not installed")

SENSES = ["car automobile", "dog puppy", "tea coffee", "moon"]


@pytest.fixture
def model(tmp_path):
    from onnx import TensorProto, helper, numpy_helper
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

    known = {word: sense for sense, words in enumerate(SENSES) for word in words.split()}
    table = np.vstack([np.zeros(len(SENSES)), np.eye(len(SENSES))[list(known.values())]]).astype(np.float32)
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "synonyms",
        [helper.make_tensor_value_info("input_ids", TensorProto.INT64, ["batch", "tokens"])],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(table, "table")],
    )
    folder = tmp_path / "model"
    folder.mkdir()
    built = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(built, folder / "model.onnx")
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(["?", *known])}, unk_token="?"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.Lowercase(), pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


@pytest.fixture
def base(kb, model):
    commit(kb.root, {"a.md": "The automobile is red.", "b.md": "A puppy barks."}, at="2024-01-01T12:00Z")
    assert kb.semantic_on(model) == (str(model), 2, 0)
    return kb


@pytest.fixture
def encoded(base, monkeypatch):
    """Every text that the model is given from now on."""
    from cortex_git.index.search.encoder import Encoder

    texts, encode = [], Encoder.encode
    monkeypatch.setattr(Encoder, "encode", lambda self, text: texts.append(text) or encode(self, text))
    return texts


def paths(hits):
    return [hit.path for hit in hits]


def test_other_words_find_a_note_until_it_is_switched_off(base):
    assert paths(base.query("car")) == ["a.md"]
    assert base.query("car", words=True) == base.query("moon") == base.query('"car"') == []
    assert paths(base.query("barks car")) == ["a.md", "b.md"]
    assert base.semantic_off().model is None
    assert base.query("car") == []
    assert not list(base.root.glob(".git/cortex/vectors*"))


def test_a_node_with_the_word_comes_before_one_with_the_meaning(base):
    base.create_node("Pets", "Tea, dog, moon and car.", path="z.md")
    assert paths(base.query("car")) == ["z.md", "a.md"]
    assert "a.md" in paths(base.related("z.md")) and base.related("z.md", words=True) == []


def test_meaning_follows_at(base):
    commit(base.root, {"a.md": "Coffee now.", "c.md": "Another automobile."}, at="2024-03-01T12:00Z")
    assert [(hit.path, hit.snippet) for hit in base.query("car", at="2024-02")] == [
        ("a.md", "The automobile is red.")
    ]
    assert base.query("tea", at="2024-02") == base.query("car", at="2023") == []
    spans = {
        hit.path: [(a.month, b and b.month) for a, b in hit.spans] for hit in base.query("car", ever=True)
    }
    assert spans == {"a.md": [(1, 3)], "c.md": [(3, None)]}


def test_versions_share_passages_and_writes_embed_nothing(base, encoded):
    paragraphs = [f"Paragraph {number} " + "goes on " * 30 for number in range(40)]
    node = base.create_node("Long", "\n\n".join(paragraphs))
    assert encoded == [] and base.semantic_status().waiting == 1
    base.query("tea")
    assert len(encoded) > 10
    encoded.clear()
    paragraphs.insert(20, "Then came coffee.")
    base.update_node(node.id, content="\n\n".join(paragraphs))
    (hit,) = base.query("tea")
    assert "Then came coffee." in hit.snippet
    assert len(encoded) <= 4


def test_a_write_does_not_wait_while_the_model_runs(base, monkeypatch):
    from cortex_git.index.search.encoder import Encoder

    encode, written = Encoder.encode, []

    def interrupted(self, text):
        writer = threading.Thread(target=lambda: written.append(base.update_node("b.md", append="More.")))
        writer.start()
        writer.join(20)
        assert not writer.is_alive()
        return encode(self, text)

    base.create_node("Drinks", "Coffee.")
    monkeypatch.setattr(Encoder, "encode", interrupted)
    assert [hit.title for hit in base.query("tea")] == ["Drinks"]
    assert len(written) > 1


def test_a_node_not_yet_embedded_is_found_by_its_words(base, monkeypatch):
    monkeypatch.setattr("cortex_git.operations.embedding._PATIENCE_SECONDS", -1)
    base.create_node("Drinks", "Coffee.")
    heard = []
    with Cortex.open(base.root, notify=heard.append) as other:
        assert [len(other.query(text)) for text in ("coffee", "tea")] == [1, 0]
        assert "semantic on" in heard[-1]
        assert base.semantic_on().waiting == 0
        assert len(other.query("tea")) == 1


@pytest.mark.parametrize("harm", ["delete", "damage"])
def test_the_vectors_are_disposable(base, harm):
    before = base.query("car dog red")
    base.close()
    if harm == "delete":
        shutil.rmtree(base.root / ".git" / "cortex")
    else:
        next(base.root.glob(".git/cortex/vectors*")).write_bytes(b"junk" * 2000)
    with Cortex.open(base.root) as again:
        assert again.query("car dog red") == before


def test_the_switch_stays_in_its_clone(base, tmp_path):
    assert git(base.root, "status", "--porcelain", "--ignored") == ""
    git(tmp_path, "clone", "-q", base.root, "clone")
    with Cortex.open(tmp_path / "clone", read_only=True) as clone:
        assert clone.semantic_status().model is None
        with pytest.raises(WriteRefused):
            clone.semantic_off()


def test_a_lost_model_leaves_the_words(base, model):
    shutil.rmtree(model)
    heard = []
    with Cortex.open(base.root, notify=heard.append) as again:
        assert paths(again.query("red car")) == ["a.md"]
        with pytest.raises(InvalidInput):
            again.semantic_on()
    assert "by words alone" in heard[0]


def test_a_bad_model_changes_nothing(base, model, tmp_path):
    broken = shutil.copytree(model, tmp_path / "broken")
    (broken / "model.onnx").write_bytes(b"junk")
    for bad, error in ((broken, StorageError), (tmp_path, InvalidInput), (tmp_path / "absent", InvalidInput)):
        with pytest.raises(error):
            base.semantic_on(bad)
    assert paths(base.query("car")) == ["a.md"]


def test_the_commands(kb, model):
    def run(*words):
        return CliRunner().invoke(cortex, ["-C", str(kb.root), *words], catch_exceptions=False)

    commit(kb.root, {"a.md": "The automobile.", "b.md": "See [[a]]."})
    assert "2 of 2 nodes embedded" in run("semantic", "on", str(model)).stdout
    assert "only through its link with a" in run("query", "car", "trouble").stdout
    assert json.loads(run("query", "car", "--words", "--json").stdout) == []
    assert run("semantic", "off", "--history").exit_code == 2
    assert json.loads(run("semantic", "off", "--json").stdout)["model"] is None


def test_recall_finds_the_passage_with_the_meaning(base):
    base.create_node(
        "Long", "\n\n".join(["Filler one.", "## Drinks", "Then came coffee.", "## Other", "Filler."])
    )
    assert [(each.heading, each.text) for each in base.recall("tea", budget=30)] == [
        ("Drinks", "## Drinks\n\nThen came coffee.")
    ]
    assert base.recall("tea", words=True) == []
    assert sorted(paths(base.query(["car", "dog"]))) == ["a.md", "b.md"]


def test_embedding_a_little_at_a_time_leaves_a_search_nothing_to_do(base, encoded):
    base.create_node("Drinks", "Coffee.\n\nMore.\n\nAnd more.")
    assert base.embed_some(0) and len(encoded) == 1
    while base.embed_some(0):
        assert len(encoded) <= 3
    assert base.semantic_status().waiting == 0
    encoded.clear()
    assert len(base.query("tea")) == 1 and encoded == ["tea"]
    base.semantic_off()
    assert not base.embed_some()


def test_hits_by_meaning_alone_say_so(base):
    heard = []
    with Cortex.open(base.root, notify=heard.append) as kb:
        assert kb.query("red car") and not kb.query("moon") and heard == []
        assert kb.query("car") and "only close in meaning" in heard[0]


def test_a_match_that_means_what_the_best_does_rises(base):
    notes = {
        "best": "The zeppelin hangar has a car.",
        "x": "The hangar has some tea.",
        "y": "The hangar has some automobile.",
    }
    commit(base.root, {f"{name}.md": text for name, text in notes.items()})
    for words, expected in ((True, ["best.md", "x.md", "y.md"]), (False, ["best.md", "y.md", "x.md"])):
        assert [hit.path for hit in base.query("zeppelin hangar submarine", words=words)] == expected
