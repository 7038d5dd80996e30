"""The upload of a price list, with its reader's questions."""

from collections.abc import Callable

from flopsheet.files.conventions import Conventions
from flopsheet.prices.price_list import MAX_PRICE_LIST_BYTES, PriceList, read_price_list
from pages.ui import uploads
from pages.ui.questions import interview


def upload(label: str, key: str, take: Callable[[PriceList, str], object], dated: bool = False) -> None:
    """Draw an uploader that hands each list and its file's name to `take`."""

    def load(content: bytes, name: str, conventions: Conventions) -> None:
        price_per = interview(f"{key}.{name}").replies.get("price_per")
        take(read_price_list(content, name, conventions, dated, price_per), name)

    uploads.table_upload(label, key, MAX_PRICE_LIST_BYTES, load)
