"""The uploader for a price list, which also asks the reader's questions."""

from collections.abc import Callable

from flopsheet.files.conventions import Conventions
from flopsheet.prices.price_list import MAX_PRICE_LIST_BYTES, PriceList, read_price_list
from pages.ui import uploads
from pages.ui.questions import question_form


def upload(label: str, key: str, on_upload: Callable[[PriceList, str], object], dated: bool = False) -> None:
    """Show an uploader that passes each price list and its file name to `on_upload`."""

    def load(content: bytes, name: str, conventions: Conventions) -> None:
        """Read the file with the answers given so far."""
        price_per = question_form(f"{key}.{name}").replies.get("price_per")
        on_upload(read_price_list(content, name, conventions, dated, price_per), name)

    uploads.table_upload(label, key, MAX_PRICE_LIST_BYTES, load)
