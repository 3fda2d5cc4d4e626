"""`metis effect`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from metis_site.report.effect import Effect, measure_effect


class Command(commands.Command):
    help = "Tell from the work orders whether faults fell where guidance applies."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.handle_with(parser, self.measure)
        parser.add_argument("fragment_id", nargs="?", metavar="ID", help="or give the next three")
        parser.add_argument("--about", metavar="WORDS", help="the fault; commas part its names")
        parser.add_argument("--machines", metavar="ID,ID", help="the machines that were covered")
        parser.add_argument("--since", metavar="DATE", help="the first day, as YYYY-MM-DD")

    def measure(self, options: Namespace) -> None:
        named = [one.strip() for one in (options.machines or "").split(",") if one.strip()]
        effect = self.call(measure_effect, machines=named or None)
        self.show(effect, "\n\n".join(filter(None, _parts(effect))))


def _parts(effect: Effect) -> list[str]:
    details = {
        "about": effect.about,
        "baseline": effect.baseline and "{} to {}".format(*effect.baseline),
        "since": effect.since,
        "newest order": effect.until,
        "covered": effect.machines,
        "like": effect.like_machines,
        "left out": effect.machines_left_out,
        "review": effect.review_id,
    }
    sides = {"covered": effect.covered, "like": effect.like}
    counts = [[side, *dict(one).values()] for side, one in sides.items() if one]
    chart = [
        [one.first_day, one.period, *(f"{'#' * (percent // 5)} {n}" for n, percent in bars)]
        for one, bars in effect.bars
    ]
    orders = [[o.day, o.period, o.covered, o.machine, o.source, o.text] for o in effect.orders]
    return [
        commands.as_table(["day", "period", "covered", "machine", "order", "words"], orders, ""),
        commands.as_details({"finding": effect.finding} | {k: v for k, v in details.items() if v}),
        commands.as_table(["quarter from", "period", "covered", "like"], chart, ""),
        commands.as_table(["faults on", "machines", "before", "left out", "after"], counts, ""),
        f"{effect.finding.label}. {effect.note}",
    ]
