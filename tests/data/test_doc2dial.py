import json
import shutil

import pytest

from dialdoc_agents.common.errors import DialdocError
from dialdoc_agents.data.dialogue import examples_of
from dialdoc_agents.data.doc2dial import Doc2Dial


def dialogue(content):
    return next(iter(content["dial_data"]["library"].values()))[0]


def document(content):
    return next(iter(content["doc_data"]["library"].values()))


def test_an_example_is_a_user_turn_followed_by_an_agent_turn(edited):
    def change(content):
        turns = dialogue(content)["turns"]
        turns[2]["role"] = "agent"
        turns[1]["references"] = [{"sp_id": "7"}, {"sp_id": "4"}]

    first, second = Doc2Dial(edited(change=change)).dialogues("train")[0].examples()
    assert (first.id, second.id) == ("train1_1", "train1_5")
    assert first.span.text.startswith("Bring a photo ID") and first.span.text.endswith("Your first card is free. ")
    assert [turn.role for turn in second.query.history] == ["user", "agent", "agent", "agent", "user"]


@pytest.mark.parametrize("noise", [{"utterance": " "}, {"references": []}, {"references": [{"sp_id": "99"}]}])
def test_noisy_training_turns_are_dropped_and_counted(edited, sample, noise):
    data = Doc2Dial(edited(change=lambda content: dialogue(content)["turns"][1].update(noise)))
    assert len(examples_of(data.dialogues("train", drop_noisy=True))) == len(examples_of(sample.dialogues("train"))) - 1
    assert data.dropped == 1


@pytest.mark.parametrize("noise", [{"utterance": ""}, {"references": []}])
def test_noisy_evaluation_turns_are_kept(edited, validation, noise):
    data = Doc2Dial(edited("dial_validation", lambda content: dialogue(content)["turns"][1].update(noise)))
    assert len(examples_of(data.dialogues("validation"))) == len(validation)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("dial_test", lambda c: dialogue(c)["turns"][1].update(references=[{"sp_id": "99"}]), "span ids.*99"),
        ("dial_test", lambda c: c["dial_data"].update(moon=c["dial_data"]["library"]), "domain 'moon'"),
        ("dial_test", lambda c: dialogue(c)["turns"][0].update(role="bot"), "role 'bot'"),
        ("dial_test", lambda c: dialogue(c)["turns"][0].update(utterance=None), "must be text"),
        ("dial_test", lambda c: dialogue(c).clear(), "'turns' is missing"),
        ("dial_test", lambda c: [1], "not a Doc2Dial dialogue file"),
        ("doc", lambda c: document(c)["spans"]["2"].update(start_sp=50), "its offsets give"),
        ("doc", lambda c: document(c).update(doc_text="\u2003 \n", spans={}), "only white space"),
    ],
)
def test_bad_data_names_the_file_and_the_cause(edited, name, change, cause):
    with pytest.raises(DialdocError, match=f"doc2dial_{name}.json.*{cause}"):
        Doc2Dial(edited(name, change)).dialogues("test")


def test_missing_and_cut_off_files(edited, tmp_path):
    with pytest.raises(DialdocError, match=r"doc2dial_doc.json is missing"):
        Doc2Dial(tmp_path)
    path = edited() / "doc2dial_dial_test.json"
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(DialdocError, match=r"dial_test.json is not valid JSON; it may be cut off"):
        Doc2Dial(path.parent).dialogues("test")
    path.unlink()
    with pytest.raises(DialdocError, match=r"dial_test.json: No such file"):
        Doc2Dial(path.parent).dialogues("test")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(edited, sample, encoding):
    for path in (folder := edited()).glob("*.json"):
        path.write_text(json.dumps(json.loads(path.read_text()), indent=2), encoding, newline="\r\n")
    assert Doc2Dial(folder).dialogues("train") == sample.dialogues("train")


def test_the_reference_data(reference, tmp_path):
    data = Doc2Dial(reference / "doc2dial")
    assert len(examples_of(data.dialogues("train", drop_noisy=True))) == 4951
    assert len(examples_of(data.dialogues("validation"))) == 2050
    shutil.copy(reference / "doc2dial/doc2dial_doc.json", tmp_path)
    shutil.copy(reference / "formats/dialogues_unlabelled.json", tmp_path / "doc2dial_dial_test.json")
    examples = examples_of(Doc2Dial(tmp_path).dialogues("test"))
    assert len(examples) == 198
    assert all(example.span is None and example.query.history[-1].role == "user" for example in examples)
    (tmp_path / "doc2dial_doc.json").unlink()
    shutil.copy(reference / "formats/documents_with_every_field.json", tmp_path / "doc2dial_doc.json")
    assert len(Doc2Dial(tmp_path).documents) == 3
