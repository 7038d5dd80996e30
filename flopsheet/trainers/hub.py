"""Look up a model's files and a dataset's size on the Hugging Face Hub.

With `token=False`, a function sees only what is public: it sends no token and trusts no cached file.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub as hf

from costcore.base import display
from costcore.base.documents import MAX_DOCUMENT_BYTES, check_size
from costcore.base.errors import InputError, quoted

TIMEOUT_SECONDS = 10.0
_MAX_TOKENIZER_BYTES = 100_000_000


def fetch_config(repo: str, token: bool = True) -> bytes:
    """Return a model's config.json."""
    path = _download(repo, "config.json", MAX_DOCUMENT_BYTES, token)
    if path is None:
        raise InputError(f"{quoted(repo)} has no config.json. If it is an adapter, name its base model.")
    return path.read_bytes()


def find_tokenizer(repo: str, online: bool, token: bool = True) -> Path | None:
    """Return the path of a model's tokenizer.json, or None. Unless `online`, only the local cache is searched."""
    if online:
        return _download(repo, "tokenizer.json", _MAX_TOKENIZER_BYTES, token)
    with _looking_up(repo):
        cached = hf.try_to_load_from_cache(repo, "tokenizer.json")
    return Path(cached) if token and isinstance(cached, str) else None


def count_rows(repo: str, subset: str | None, split: str, token: bool = True) -> int:
    """Return the number of rows that a dataset's card states for a split."""
    with _looking_up(repo):
        info = hf.HfApi(token=_credentials(token)).dataset_info(repo, timeout=TIMEOUT_SECONDS)
    try:
        card = vars(info.card_data)
        stated = card["dataset_info"]
        subsets = {
            entry.get("config_name", "default"): {
                part["name"]: int(part["num_examples"]) for part in entry["splits"]
            }
            for entry in (stated if isinstance(stated, list) else [stated])
        }
        defaults = [entry["config_name"] for entry in card.get("configs") or [] if entry.get("default")]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{quoted(repo)} does not state its number of rows on the Hub.") from None
    if subset is None:
        subset = next(iter(subsets if len(subsets) == 1 else defaults), "default")
    if subset not in subsets:
        raise InputError(
            f"{quoted(repo)} needs one of its subsets: {display.listing(list(map(quoted, subsets)), last='or')}."
        )
    splits = subsets[subset]
    if split not in splits:
        raise InputError(
            f"{quoted(repo)} has no split {quoted(split)}. It has {display.listing(list(map(quoted, splits)))}."
        )
    return splits[split]


def _credentials(token: bool) -> bool | None:
    """Return the library's value for `token`. Its True would demand a token, and None sends one if there is one."""
    return None if token else False


def _download(repo: str, filename: str, limit: int, token: bool) -> Path | None:
    """Return the path of a model's file in the cache, or None if the repository has no such file."""
    from huggingface_hub.errors import RemoteEntryNotFoundError

    with _looking_up(repo):
        # Ask first, because a download retries for minutes and then falls back on the cache, even if access is denied.
        try:
            metadata = hf.get_hf_file_metadata(
                hf.hf_hub_url(repo, filename), token=_credentials(token), timeout=TIMEOUT_SECONDS
            )
        except RemoteEntryNotFoundError:
            return None
        check_size(metadata.size or 0, f"The {filename} of {quoted(repo)}", limit)
        return Path(hf.hf_hub_download(repo, filename, token=_credentials(token)))


@contextmanager
def _looking_up(repo: str) -> Iterator[None]:
    """Turn telemetry off, and turn the library's errors in this block into an InputError."""
    import httpx2
    from huggingface_hub import constants, errors

    constants.HF_HUB_DISABLE_TELEMETRY = True
    # The first that matches applies.
    reasons: dict[type[Exception], str] = {
        errors.HFValidationError: "it is not a repository id, such as Qwen/Qwen3-8B",
        errors.GatedRepoError: "it is gated. Accept its terms, and use the command line after `hf auth login`",
        errors.RepositoryNotFoundError: "it does not exist, or it is private",
        errors.OfflineModeIsEnabled: "offline mode is on. Unset HF_HUB_OFFLINE",
        errors.HfHubHTTPError: "the Hub answered with an error. Try again later",
        httpx2.TimeoutException: f"the Hub did not answer within {TIMEOUT_SECONDS:g} seconds",
        httpx2.HTTPError: "there is no connection to the Hub",
        json.JSONDecodeError: "the answer did not come from the Hub. Check HF_ENDPOINT and any proxy",
        OSError: "the download failed. Check HF_ENDPOINT, and that the Hugging Face cache is writable",
    }
    try:
        yield
    except tuple(reasons) as error:
        reason = next(reason for kind, reason in reasons.items() if isinstance(error, kind))
        raise InputError(f"{quoted(repo)} cannot be looked up: {reason}.") from None
