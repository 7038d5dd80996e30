"""The Prices tab: the offers behind a run's price, and the controls that update them."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from costcore import Estimate
from costcore.base import display
from costcore.base.origin import OLD, is_old
from costcore.catalog import prices
from costcore.catalog.offers import Offer, Tier, current_offers
from flopsheet.ledger.database import Database
from flopsheet.prices import updates
from flopsheet.prices.changes import CHANGE_HEADER
from flopsheet.prices.price_list import PriceList
from flopsheet.prices.updates import Update
from flopsheet.team.actors import LAB, Actor
from pages.estimate import charts
from pages.shared import price_lists, team_prices
from pages.ui import backend, layout, session
from pages.ui.inputs import button, widget_row

_LAST_UPDATE_KEY = "prices.update"
_TIER_LABELS = {Tier.SHIPPED: "Shipped", Tier.REFRESHED: "Refreshed", Tier.TEAM: "Team"}


def draw(result: Estimate) -> None:
    """Show the run's price, the offers for its GPU, and the controls to refresh or set prices."""
    gpu = result.resolved.card
    layout.text(
        f"The {gpu.name} has a dense 16-bit peak of {gpu.peak_tflops:g} TFLOP/s and {gpu.memory_gb:g} GB of memory. "
        f"This run pays {display.rate(result.usd_per_gpu_hour)} ({result.resolved.price_origin})."
    )
    if not backend.is_demo():
        _show_update_controls()
    offers = [offer for offer in prices.offers() if offer.gpu == gpu.id]
    if result.run.peak_tflops or not offers:  # A custom GPU has no offers.
        return
    layout.chart(charts.prices_chart(current_offers(offers, gpu.id), result.usd_per_gpu_hour))
    layout.table([_offer_row(offer) for offer in sorted(offers, key=lambda offer: -offer.tier)])
    catalog_prices = filter(None, (prices.catalog_price(gpu.id, terms) for terms in ("on_demand", "spot")))
    steps = [step for price in catalog_prices for step in price.working]
    if steps:
        layout.show_calculation(steps, label="How the price is calculated")
    st.caption(
        f"{prices.CREDIT} [Source]({prices.CREDIT_URL}) · [GPU specifications]({gpu.source.split()[0]})"
    )


def _offer_row(offer: Offer) -> dict[str, object]:
    source = offer.source.split()[0]
    is_link = source.startswith(("http://", "https://"))
    notes = [offer.card_only and "GPU only, no host", offer.note, not is_link and f"from {offer.source}"]
    return {
        "Provider": offer.provider,
        "On-demand, $/GPU-hour": offer.on_demand,
        "Spot, $/GPU-hour": offer.spot,
        "List": _TIER_LABELS[offer.tier],
        "Date": f"{offer.as_of}, {OLD}" if is_old(offer.as_of) else offer.as_of or "undated",
        "Note": "; ".join(note for note in notes if note),
        "Source": source if is_link else None,
    }


def _show_update_controls() -> None:
    if not backend.ledger().actor.leads(LAB):
        layout.caption("A lead of every project can refresh these prices, or set the team's own.")
        return
    with widget_row():
        button(
            "Refresh prices",
            "prices.refresh",
            partial(_update_with_undo, updates.refresh),
            icon=":material/refresh:",
            help="Downloads the catalogs that gpuhunt publishes for nine providers, which can take a minute. "
            "Everyone who uses this ledger gets them.",
        )
        if any(offer.tier is Tier.TEAM for offer in prices.offers()):
            clear = partial(_update_with_undo, partial(updates.clear, tier=Tier.TEAM))
            button("Stop using the team's list", "prices.clear", clear)
    update = st.session_state.get(_LAST_UPDATE_KEY)
    if update:
        layout.text(update.sentence)
        layout.warnings(update.warnings)
        if update.changes:
            layout.expander(
                "What changed",
                lambda: layout.text_table(CHANGE_HEADER, [change.row for change in update.changes]),
                expanded=True,
            )
    layout.expander("Set the team's own price list", _show_team_list_upload)


def _show_team_list_upload() -> None:
    def set_list(price_list: PriceList, name: str) -> None:
        """Make an uploaded list the team's."""
        _update_with_undo(
            partial(updates.set_team_list, offers=price_list.offers, file_name=name, notes=price_list.notes)
        )

    label = "Columns: gpu, on_demand_usd, spot_usd and provider. The list overrides all other prices, for everyone."
    price_lists.upload(label, "team_prices", set_list, dated=True)


def _update_with_undo(change: Callable[[Database, Actor], Update]) -> None:
    update = _apply(change)

    def undo() -> None:
        """Restore the earlier list."""
        _apply(partial(updates.undo, update=update))
        session.dismiss_undo()

    session.offer_undo(update.sentence, undo)


def _apply(change: Callable[[Database, Actor], Update]) -> Update:
    st.session_state.pop(_LAST_UPDATE_KEY, None)
    ledger = backend.ledger()
    st.session_state[_LAST_UPDATE_KEY] = update = change(ledger.database, ledger.actor)
    team_prices.switch_to(update.after.book)
    return update
