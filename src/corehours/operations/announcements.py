"""Which verdicts a channel has yet to hear of: one message for each change, not for each recheck."""

from collections.abc import Callable, Sequence

from corehours.lake.layout import Lake
from corehours.operations.alerts import alerting_verdicts
from corehours.verdicts import CAUSES, Verdict

Send = Callable[[Sequence[Verdict]], object]


def standing(verdict: Verdict | None) -> str:
    """What has to change to be news. A day that is fine, or accepted, is like one never checked."""
    if not verdict or not verdict.is_open:
        return ""
    causes = [name for name in verdict.causes if CAUSES[name].counts_as == verdict.status]
    return " ".join([verdict.status, *causes])


def announce(lake: Lake, source: str, channel: str, send: Send) -> None:
    """If `send` fails, the same news is offered again next time."""
    file = lake.state_file(f"announced-{channel}", source)
    with lake.lock(f"announce-{source}"):
        heard = lake.read_json(file)
        news = [
            v for v in alerting_verdicts(lake, source) if standing(v) != heard.get(str(v.day), "")
        ]
        if news:
            send(news)
            with lake.editing(file) as stored:
                stored.update({str(verdict.day): standing(verdict) for verdict in news})
