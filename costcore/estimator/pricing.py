"""What a run pays for a GPU-hour, and how often spot is taken away from it."""

from costcore.base import display
from costcore.base.origin import TYPED, Origin, Source
from costcore.base.working import Working
from costcore.catalog.prices import catalog_price
from costcore.estimator.load import Given
from costcore.estimator.steps import Key, n
from costcore.formulas import Numbers


def price_of(given: Given, work: Working) -> tuple[Numbers, Origin] | tuple[None, None]:
    run = given.run
    listed = None if run.peak_tflops else catalog_price(run.gpu)
    if listed and run.price in (None, listed.usd_per_gpu_hour):
        usd, origin = listed.usd_per_gpu_hour, Origin(Source.CATALOG, listed.basis, listed.date, run.gpu)
    elif run.price:
        usd, origin = run.price, Origin(Source.TYPED, "your price")
    else:
        return None, None
    price = given.varied.get("price", usd)
    work.note(lambda: Key.PRICE.step(f"${n(price)} per GPU-hour", source=origin))
    return price, origin


def interruptions_of(
    given: Given, gpus: Numbers, node_size: int, work: Working
) -> tuple[Numbers, Origin] | tuple[None, None]:
    if given.run.interrupt_every is None:
        return None, None
    every = given["interrupt_every"]
    work.note(lambda: Key.INTERRUPTIONS.step(f"one every {display.duration(float(every))}", source=TYPED))
    return every, TYPED
