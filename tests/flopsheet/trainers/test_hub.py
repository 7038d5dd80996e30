"""Hub look-ups, against a server on loopback."""

import json
import socket

import pytest

from costcore.base.errors import InputError
from flopsheet.trainers import hub
from tests import hub_server
from tests.hub_server import DATASET, MODEL, PRIVATE, hub_environment, splits

LOOK_UPS = {
    "config": hub.fetch_config,
    "tokenizer": lambda repo, **options: hub.find_tokenizer(repo, online=True, **options),
    "rows": lambda repo, **options: hub.count_rows(repo, None, "train", **options),
}
every_look_up = pytest.mark.parametrize("look_up", LOOK_UPS.values(), ids=LOOK_UPS)
SUBSETS = [
    {"config_name": "main", "splits": splits(train=7473)},
    {"config_name": "socratic", "splits": splits(train=900)},
]


@pytest.fixture
def server(tmp_path):
    with hub_server.serving(tmp_path) as server:
        yield server


def test_a_config_is_fetched_without_telemetry(server):
    assert json.loads(hub.fetch_config(MODEL)) == hub_server.CONFIG
    assert {path for path, _ in server.asked} == {"/acme/tiny/resolve/main/config.json"}
    assert not any("agent/" in headers["User-Agent"] for _, headers in server.asked)


def test_a_public_model_needs_no_token(server):
    with hub_environment(HF_TOKEN=""):
        assert json.loads(hub.fetch_config(MODEL)) == hub_server.CONFIG


def test_a_tokenizer_is_downloaded_only_when_asked_and_then_found_in_the_cache(server):
    assert (hub.find_tokenizer(MODEL, online=False), server.asked) == (None, [])
    path = hub.find_tokenizer(MODEL, online=True)
    assert json.loads(path.read_text()) == hub_server.TOKENIZER
    server.asked.clear()
    assert (hub.find_tokenizer(MODEL, online=False), server.asked) == (path, [])


def test_a_repository_without_the_file(server):
    server.models["acme/adapter"] = {}
    assert hub.find_tokenizer("acme/adapter", online=True) is None
    with pytest.raises(InputError, match=r"has no config\.json"):
        hub.fetch_config("acme/adapter")


def test_a_huge_config_is_not_downloaded(server):
    server.models["acme/huge"] = {"config.json": "x" * 6_000_000}
    with pytest.raises(InputError, match="limit of 5 MB"):
        hub.fetch_config("acme/huge")
    assert len(server.asked) == 1


@pytest.mark.parametrize(
    ("card", "subset", "split", "rows"),
    [
        ({"dataset_info": {"splits": splits(train=12, test=5)}}, None, "test", 5),
        ({"dataset_info": SUBSETS}, "socratic", "train", 900),
        ({"dataset_info": SUBSETS[:1]}, None, "train", 7473),
        (
            {"dataset_info": SUBSETS, "configs": [{"config_name": "socratic", "default": True}]},
            None,
            "train",
            900,
        ),
    ],
)
def test_rows_come_from_the_card(server, card, subset, split, rows):
    server.datasets[DATASET] = card
    assert hub.count_rows(DATASET, subset, split) == rows


@pytest.mark.parametrize(
    ("card", "subset", "message"),
    [
        (None, None, "does not state its number of rows"),
        ({"license": "mit"}, None, "does not state its number of rows"),
        ({"dataset_info": {"splits": [{"name": "train"}]}}, None, "does not state its number of rows"),
        ({"dataset_info": SUBSETS}, None, "subsets: 'main' or 'socratic'"),
        ({"dataset_info": SUBSETS}, "other", "subsets: 'main' or 'socratic'"),
        ({"dataset_info": {"splits": splits(train_sft=3)}}, None, "no split 'train'. It has 'train_sft'"),
    ],
)
def test_rows_are_not_guessed(server, card, subset, message):
    server.datasets[DATASET] = card
    with pytest.raises(InputError, match=message):
        hub.count_rows(DATASET, subset, "train")


@every_look_up
@pytest.mark.parametrize(
    ("repo", "message"),
    [
        (hub_server.GATED, "is gated"),
        (hub_server.MISSING, "does not exist"),
        (hub_server.FAILING, "answered with an error"),
    ],
)
def test_a_refusal_is_explained_and_not_retried(server, look_up, repo, message):
    with pytest.raises(InputError, match=f"{repo}.*{message}"):
        look_up(repo)
    assert len(server.asked) == 1


@every_look_up
def test_a_time_out(server, monkeypatch, look_up):
    monkeypatch.setattr(hub, "TIMEOUT_SECONDS", 0.1)
    with pytest.raises(InputError, match=r"did not answer within 0\.1 seconds"):
        look_up(hub_server.SLOW)


@every_look_up
def test_no_connection(server, look_up):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{not_listening.getsockname()[1]}"
        with hub_environment(HF_ENDPOINT=address), pytest.raises(InputError, match="no connection"):
            look_up(MODEL)


@every_look_up
def test_offline_mode(server, look_up):
    with hub_environment(HF_HUB_OFFLINE=1), pytest.raises(InputError, match="offline mode"):
        look_up(MODEL)
    assert server.asked == []


@every_look_up
@pytest.mark.parametrize("name", ["", "../secrets", "/models/llama", "a/b/c", "a b", "acme/tiny?x=1"])
def test_a_name_that_is_not_a_repository_id_is_never_sent(server, look_up, name):
    with pytest.raises(InputError, match="not a repository id"):
        look_up(name)
    assert server.asked == []


@every_look_up
def test_a_visitor_gets_neither_the_owners_token_nor_the_owners_cache(server, look_up):
    assert look_up(PRIVATE)
    server.asked.clear()
    with pytest.raises(InputError, match="private"):
        look_up(PRIVATE, token=False)
    assert hub.find_tokenizer(PRIVATE, online=False, token=False) is None
    assert look_up(DATASET if look_up is LOOK_UPS["rows"] else MODEL, token=False)
    assert {headers["Authorization"] for _, headers in server.asked} == {None}


@pytest.mark.slow
def test_the_real_config_of_gpt2(tmp_path):
    with hub_environment(HF_HOME=tmp_path, HF_HUB_CACHE=tmp_path / "hub"):
        try:
            config = json.loads(hub.fetch_config("openai-community/gpt2", token=False))
        except InputError as error:
            pytest.skip(str(error))
    # The smallest model in the GPT-2 paper, table 2.
    assert (config["n_layer"], config["n_embd"]) == (12, 768)
