"""The offers behind a run's price, and keeping them fresh."""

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
from pages.ui.inputs import button, button_row

_LAST = "prices.update"
_TIERS = {Tier.SHIPPED: "Flopsheet's", Tier.REFRESHED: "Refreshed", Tier.TEAM: "The team's"}


def draw(result: Estimate) -> None:
    card = result.job.card
    offers = [] if result.run.peak_tflops else [offer for offer in prices.offers() if offer.gpu == card.id]
    layout.text(
        f"The {card.name} has a dense 16-bit peak of {card.peak_tflops:g} TFLOP/s and {card.memory_gb:g} GB of memory. "
        f"This run pays {display.rate(result.usd_per_gpu_hour)} ({result.job.price_origin})."
    )
    if not backend.is_demo():
        _updating()
    if not offers:
        return
    layout.chart(charts.prices(current_offers(offers, card.id), result.usd_per_gpu_hour))
    layout.table([_row(offer) for offer in sorted(offers, key=lambda each: -each.tier)])
    listed = filter(None, (prices.catalog_price(card.id, terms) for terms in ("on_demand", "spot")))
    if steps := [step for price in listed for step in price.working]:
        layout.show_calculation(steps, label="How these offers give the price")
    st.caption(
        f"{prices.CREDIT} [Source]({prices.CREDIT_URL}) · [This GPU's figures]({card.source.split()[0]})"
    )


def _row(offer: Offer) -> dict[str, object]:
    source = offer.source.split()[0]
    is_link = source.startswith(("http://", "https://"))
    notes = [offer.card_only and "card only, no host", offer.note, not is_link and f"from {offer.source}"]
    return {
        "Provider": offer.provider,
        "On-demand, $/GPU-hour": offer.on_demand,
        "Spot, $/GPU-hour": offer.spot,
        "List": _TIERS[offer.tier],
        "Date": f"{offer.as_of}, {OLD}" if is_old(offer.as_of) else offer.as_of or "undated",
        "Note": "; ".join(each for each in notes if each),
        "Source": source if is_link else None,
    }


def _updating() -> None:
    if not backend.ledger().actor.leads(LAB):
        layout.caption("A lead of every project can refresh these prices, or set the team's own.")
        return
    with button_row():
        button(
            "Refresh prices",
            "prices.refresh",
            partial(_update, updates.refresh),
            icon=":material/refresh:",
            help="Downloads the catalogs that gpuhunt publishes for nine providers, which can take a minute. "
            "Everyone who uses this ledger gets them.",
        )
        if any(offer.tier is Tier.TEAM for offer in prices.offers()):
            drop = partial(_update, partial(updates.clear, tier=Tier.TEAM))
            button("Stop using the team's list", "prices.clear", drop)
    if last := st.session_state.get(_LAST):
        layout.text(last.sentence)
        layout.warnings(last.warnings)
        if last.changes:
            layout.expander(
                "What changed",
                lambda: layout.text_table(CHANGE_HEADER, [each.row for each in last.changes]),
                expanded=True,
            )
    layout.expander("Set the team's own price list", _team_list)


def _team_list() -> None:
    def take(listed: PriceList, name: str) -> None:
        _update(partial(updates.set_team_list, offers=listed.offers, file_name=name, notes=listed.notes))

    label = (
        "With columns gpu, on_demand_usd, spot_usd and provider. It wins over all other prices, for everyone."
    )
    price_lists.upload(label, "team_prices", take, dated=True)


def _update(change: Callable[[Database, Actor], Update]) -> None:
    done = _apply(change)

    def undo() -> None:
        _apply(partial(updates.undo, update=done))
        session.accept_replacement()

    session.offer_undo(done.sentence, undo)


def _apply(change: Callable[[Database, Actor], Update]) -> Update:
    st.session_state.pop(_LAST, None)
    ledger = backend.ledger()
    st.session_state[_LAST] = done = change(ledger.database, ledger.actor)
    team_prices.switch_to(done.after.book)
    return done
