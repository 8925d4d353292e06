"""The scoreboard's table, and its measures of memory and of where the time goes."""

import cProfile
import pstats
import re
from contextlib import contextmanager, suppress
from pathlib import Path

from firedamp._threads import thread_pool

PAGE = Path(__file__).parents[1] / "docs/scoreboard.md"
HEADER = """| Path | Input | First call | Warm | Extra MB | Fastest peer | Peer, warm | Ratio |
|---|---|--:|--:|--:|---|--:|--:|"""
NOISE, GOAL = 1.2, 2


def _status(field):
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


@contextmanager
def extra_memory():
    """Yields a list that ends up holding the rise in peak resident bytes; NaN except on Linux."""
    rise, before = [float("nan")], None
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")
        before = _status("VmRSS")
    yield rise
    if before is not None:
        rise[0] = max(0, _status("VmHWM") - before)


def profile(call, seconds):
    """The functions with the most time of their own. In a worker, all of our threads' work is done in that one."""
    profiler = cProfile.Profile()
    with thread_pool(1) as pool:
        pool.submit(profiler.runcall, lambda: [call() for _ in range(1 + int(0.3 / seconds))]).result()
    stats = pstats.Stats(profiler)
    leading = sorted(stats.stats.items(), key=lambda item: -item[1][2])[:6]
    return ", ".join(f"{Path(file).stem}.{name} {times[2] / stats.total_tt:.0%}" for (file, _, name), times in leading)


def profiles(rows):
    return "\n".join(f"{row['path']}, {row['size']}: {row['profile']}" for row in rows if "profile" in row)


def _figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _time(seconds):
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-4 else (1e6, "µs")
    return f"{_figure(scale * seconds)} {unit}"


def _line(row):
    ratio = row["peer_warm"] / row["warm"]
    shown = f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x" if ratio < 1 else f"{ratio:.1f}x"
    ours = [_time(row["first"]), _time(row["warm"]), f"{row['megabytes']:,.0f}"]
    cells = [
        row["path"],
        row["size"],
        *ours,
        row["peer"],
        _time(row["peer_warm"]),
        shown if ratio >= GOAL else f"**{shown}**",
    ]
    return f"| {' | '.join(cells)} |"


def table(rows):
    return "\n".join([HEADER, *map(_line, rows)])


def regressions(rows, saved):
    before = {(row["path"], row["size"]): row["warm"] for row in saved}
    slower = [
        f"{row['path']}, {row['size']}: {_time(old)} to {_time(row['warm'])}"
        for row in rows
        if row["warm"] > NOISE * (old := before.get((row["path"], row["size"]), float("inf")))
    ]
    return "\n".join([f"{len(slower)} rows are over {NOISE - 1:.0%} slower than in the saved run.", *slower])


def write_docs(rows):
    """Rows that were not run keep their figures."""
    prose, _, old = PAGE.read_text("utf-8").partition(HEADER)
    lines = {tuple(line.split("|")[1:3]): line for line in [*old.strip().splitlines(), *map(_line, rows)]}
    PAGE.write_text("\n".join([prose + HEADER, *lines.values(), ""]), "utf-8")
