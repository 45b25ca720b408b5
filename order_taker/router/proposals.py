"""Asks for a pull request's reviewers, giving up only those whom the forge refuses."""

from order_taker.core.values import ReviewRequest
from order_taker.forge.api import Writer
from order_taker.forge.errors import Refused


def ask_reviewers(writer: Writer, write: ReviewRequest) -> dict[str, str]:
    """Those who could not be asked, each with why. The forge refuses a whole list for one name in it."""
    owner = writer.name.partition("/")[0].lower()
    # A team goes by its slug alone, which would name another team here.
    foreign = [name for name in write.reviewers if "/" in name and name.partition("/")[0] != owner]
    refused = dict.fromkeys(foreign, f"Only a team of {owner} can review here.")
    names = [name for name in write.reviewers if name not in refused]
    if not (names and (refusal := _ask(writer, write.number, names))):
        return refused
    if refusal.status != 422 or len(names) == 1:
        return dict.fromkeys(names, str(refusal)) | refused
    return {name: str(one) for name in names if (one := _ask(writer, write.number, [name]))} | refused


def _ask(writer: Writer, number: int, names: list[str]) -> Refused | None:
    try:
        writer.request_reviews(number, names)
    except Refused as refusal:
        return refusal
    return None
