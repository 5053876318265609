import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForSeq2SeqLM

from dialdoc_agents.models.response.decoding import decode
from dialdoc_agents.models.response.guard import invents_a_fact, reverses, strays
from dialdoc_agents.models.response.responder import Responder
from dialdoc_agents.models.response.settings import ResponderSettings
from dialdoc_agents.models.response.wording import briefly, polish, without_verdict


@pytest.mark.parametrize(
    ("span", "reply"),
    [
        ("If you are a veteran , ", "Are you a veteran?"),
        ("if you re self - employed , ", "Are you self-employed?"),
        ("If you have already applied , ", "Have you already applied?"),
        ("If you have a license , ", "Do you have a license?"),
        ("If your pass is registered , ", "Is your pass registered?"),
        ("If you don t agree , ", "Is it the case that you don't agree?"),
        ("To use this tool , ", "Do you want to use this tool?"),
        ("Are between 18 and 65 ; and ", "Are you between 18 and 65?"),
        ("If you fail your road test , ", "Did you fail your road test?"),
        ("If you have paid the fee , ", "Have you paid the fee?"),
        ("If you do the work , ", "Is it the case that you do the work?"),
        ("If the alarm sounds , leave the building", "If the alarm sounds, leave the building."),
        ("If you move , you must tell us. ", "If you move, you must tell us."),
        ("please visit our Accounts [4] page ; and ", "Please visit our Accounts page."),
        ("\n\nFees \nA card costs $3. ", "Fees: A card costs $3."),
        ("www.example.org has more ", "www.example.org has more."),
    ],
)
def test_polish(span, reply):
    assert polish(span) == reply


def test_a_reply_is_brief_but_never_cuts_a_sentence():
    assert briefly("Read the answers. Go to FAQs ") == "Read the answers."
    long = "You " + "really " * 45 + "can. "
    assert briefly(long + "And more.") == briefly(long) == long.strip()


def test_a_rewording_keeps_to_its_span():
    assert not strays("You can view the program websites.", "View program websites")
    assert strays("You should pay for more classes.", "If you fail your road test,")
    assert strays("Well, I'm a Veteran.", "As a Veteran,")


def test_the_model_words_only_fragments_unless_told_otherwise(models, cpu, validation):
    example, passes = validation[1], []
    for overrides, expected in (({}, False), ({"rewrite": "all"}, True)):
        responder = Responder(str(models["responder"]), ResponderSettings(**overrides), cpu)
        responder.transformer.register_forward_hook(lambda *_: passes.append(1))
        responder.respond([example.query], [example.span])
        assert bool(passes) == expected


def test_a_guessed_yes_or_no_is_dropped():
    assert without_verdict("Yes, come in person.", "Come in person.") == "come in person."
    assert without_verdict("No, it is free.", "No. It is free.") == "No, it is free."
    assert without_verdict("No fee is due.", "It is free.") == "No fee is due."


SPAN = "You cannot renew online after 30 days. Call 555-0142 or pay $3 at 12 Quay Street if you are eligible."


@pytest.mark.parametrize(
    "reply",
    ["Pay $30.", "Call 555-0143.", "Go to 12 Dock Street.", "Come on Monday.", "It takes six days.", "See x.gov."],
)
def test_invented_facts(reply):
    assert invents_a_fact(reply, SPAN)


@pytest.mark.parametrize(
    "reply",
    ["You can renew online.", "Do not call 555-0142.", "You cannot renew before 30 days.", "You are ineligible."],
)
def test_reversals(reply):
    assert reverses(reply, SPAN)


@pytest.mark.parametrize(
    "reply", ["You can't renew online after 30 days.", "Please call 555-0142.", "Are you eligible?"]
)
def test_faithful_replies_pass(reply):
    assert not invents_a_fact(reply, SPAN) and not reverses(reply, SPAN)


def test_the_guard_is_on_by_default(models, cpu, validation):
    responder, example = Responder(str(models["responder"]), ResponderSettings(), cpu), validation[1]
    tokens = responder.tokenizer("Your first card costs $9.")["input_ids"]
    reply = responder.finish(tokens, example.query, example.span)
    assert (reply.text, reply.replaced) == ("Your first card is free.", "invented")


@pytest.fixture(scope="module", params=["t5", "bart"])
def seq2seq(request, models, encoders):
    model = AutoModelForSeq2SeqLM.from_pretrained(models["responder"] if request.param == "t5" else encoders["bart"])
    model.generation_config.forced_eos_token_id = None
    return model


@given(st.lists(st.integers(5, 600), min_size=1, max_size=12), st.data())
@torch.no_grad()
def test_drafted_decoding_is_greedy_search_whatever_the_draft(seq2seq, ids, data):
    expected = seq2seq.generate(torch.tensor([ids]), max_new_tokens=10)[0, 1:].tolist()
    draft = [data.draw(st.sampled_from([token, token, 7])) for token in expected]
    assert decode(seq2seq, ids, draft, limit=10) == [t for t in expected if t != seq2seq.generation_config.eos_token_id]


@torch.no_grad()
def test_a_right_draft_takes_one_pass(seq2seq):
    expected = decode(seq2seq, [9, 10, 11], [], limit=10)
    passes = []
    with seq2seq.register_forward_hook(lambda *_: passes.append(1)):
        assert decode(seq2seq, [9, 10, 11], [*expected, seq2seq.generation_config.eos_token_id], limit=10) == expected
    assert len(passes) == 1
