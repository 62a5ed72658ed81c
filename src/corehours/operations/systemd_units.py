"""The services and timers that `corehours init --systemd` writes."""

import sysconfig
from pathlib import Path

from corehours.config import Settings
from corehours.core.errors import CorehoursError
from corehours.lake.events import current_user

_SERVICE = """\
[Unit]
Description=corehours: {purpose}
Wants=network-online.target
After=network-online.target

[Service]
Type=oneshot
User={user}
ExecStart={command}
TimeoutStartSec={timeout}
"""
_TIMER = """\
[Unit]
Description=corehours: {purpose}

[Timer]
OnCalendar={calendar}
RandomizedDelaySec={spread}
Persistent=true

[Install]
WantedBy=timers.target
"""
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "%": "%%", "$": "$$"})


def write_units(settings: Settings, folder: Path) -> list[Path]:
    """Writes a service and a timer for the daily check, and a pair for the ingests between."""
    # Half an hour after GRACC's lag. The spread keeps all sites from asking GRACC at once.
    hour, minute = divmod(round(60 * settings.gracc.lag_hours + 30) % (24 * 60), 60)
    units = {
        "check": (
            "check the history against GRACC",
            f"*-*-* {hour:02}:{minute:02} UTC",
            "30min",
            "6h",
        ),
        "ingest": ("read new history", "*:0/15", "0", "1h"),
    }
    program, texts = Path(sysconfig.get_path("scripts"), "corehours"), {}
    for name, (purpose, calendar, spread, timeout) in units.items():
        command = " ".join(map(_quoted, [str(program), name, "--config", str(settings.file)]))
        texts[folder / f"corehours-{name}.service"] = _SERVICE.format(
            purpose=purpose, user=current_user(), command=command, timeout=timeout
        )
        texts[folder / f"corehours-{name}.timer"] = _TIMER.format(
            purpose=purpose, calendar=calendar, spread=spread
        )
    for file, text in texts.items():
        if file.exists() and file.read_text(encoding="utf-8") != text:
            raise CorehoursError(
                f"{file} exists already, and differs. To write it anew, delete it."
            )
    for file, text in texts.items():
        file.write_text(text, encoding="utf-8")
    return list(texts)


def _quoted(word: str) -> str:
    """systemd would take % for a specifier and $ for a variable, even inside quotes."""
    escaped = word.translate(_ESCAPES)
    return escaped if escaped == word and not {*word} & {*" \t';"} else f'"{escaped}"'
