"""`metis pattern`"""

from argparse import ArgumentParser, Namespace

from audit.doors import commands
from fragments.conditions.sentences import label
from fragments.discovery import patterns
from fragments.discovery.patterns import PatternReport
from fragments.wording import percent

BAR_WIDTH = 20


class Command(commands.Command):
    help = "Read or erase the patterns that `metis discover` has found."

    def add_arguments(self, parser: ArgumentParser) -> None:
        self.add_verb(parser, "list", self.list)
        self.add_verb(parser, "show", self.read, "pattern_id")
        self.add_verb(parser, "erase", self.erase, "pattern_id")

    def list(self, options: Namespace) -> None:
        """List the patterns, newest first."""
        found = patterns.list_patterns(self.operator())
        rows = ([one.pattern_id, one.covered_by, one.sentence] for one in found)
        self.show(
            found, commands.as_table(["id", "covered by", "pattern"], rows, "There are none.")
        )

    def read(self, options: Namespace) -> None:
        """Show a pattern, with its chart."""
        pattern = self.call(patterns.show_pattern)
        self.show(pattern, in_full(pattern))

    def erase(self, options: Namespace) -> None:
        """Erase a pattern that should not have been kept."""
        pattern = self.call(patterns.erase_pattern)
        self.show(pattern, f"{pattern.pattern_id} is erased, with any questions about it.")


def in_full(pattern: PatternReport) -> str:
    covered = "No guidance in use covers it."
    if refs := pattern.covered_by or pattern.partly_covered_by:
        covered = f"Guidance covers {'it' if pattern.covered else 'a part'}: {', '.join(refs)}."
    unit = "spells" if pattern.before else "rows"
    lines = [
        f"{pattern.pattern_id or ''} {commands.as_cell(pattern.sentence)}".strip(),
        f"  Held out: {percent(pattern.held_out_rate)} of {pattern.held_out_rows:,} {unit}.",
        f"  {covered}",
    ]
    for profile in pattern.chart:
        name = commands.as_cell(label(profile.field))
        header: list[str] = [name, "rate", "rows", ""]
        rows: list[list[object]] = [
            [bar.label, percent(bar.rate), bar.rows, "#" * round(BAR_WIDTH * bar.rate) or "."]
            for bar in profile.bars
        ]
        if points := profile.around[::2]:
            header = ["from the action", f"{name}: low", "median", "high"]
            rows = [[f"{one.seconds:+g} s", one.low, one.median, one.high] for one in points]
        chart = commands.as_table(header, rows, "")
        lines += [f"    {line}" for line in chart.splitlines()]
    return "\n".join(lines)
