"""REST routes for Where to ask."""

from audit.doors.verbs import WORKSPACE, Route
from metis_site.insight import topics

TOPIC = f"{WORKSPACE}/topics/{{topic_id}}"

ROUTES = [
    Route("GET", f"{WORKSPACE}/topics", topics.list_topics, "List where to ask"),
    Route("GET", TOPIC, topics.show_topic, "Read a topic"),
    Route(
        "POST",
        f"{TOPIC}/dismiss",
        topics.dismiss_topic,
        "Dismiss a topic",
        example={"reason": "The controller does this by itself."},
    ),
    Route("POST", f"{TOPIC}/restore", topics.restore_topic, "Restore a topic", example={}),
]
