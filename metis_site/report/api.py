"""The REST route for the report."""

from audit.doors.verbs import WORKSPACE, Route
from metis_site.report import figures

ROUTES = [
    Route(
        "GET",
        f"{WORKSPACE}/report",
        figures.make_report,
        "Report what the plant gained in a period",
        walks_the_chain=True,
    )
]
