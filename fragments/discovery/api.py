"""REST routes for patterns and for questions to the crew."""

from audit.doors.verbs import WORKSPACE, Route
from fragments.discovery import crew, patterns, questions

PATTERN = f"{WORKSPACE}/patterns/{{pattern_id}}"
QUESTION = f"{WORKSPACE}/questions/{{question_id}}"

ROUTES = [
    Route("GET", f"{WORKSPACE}/patterns", patterns.list_patterns, "List the patterns from logs"),
    Route("GET", PATTERN, patterns.show_pattern, "Read a pattern"),
    Route("POST", f"{PATTERN}/erase", patterns.erase_pattern, "Erase a pattern", example={}),
    Route("GET", f"{WORKSPACE}/questions", questions.list_questions, "List questions to the crew"),
    Route(
        "POST",
        f"{WORKSPACE}/questions",
        questions.ask_question,
        "Ask the crew a question",
        status=201,
        example={
            "text": "What tells you that a pump needs easing off?",
            "context": {"equipment_family": "centrifugal_pump"},
        },
    ),
    Route("GET", QUESTION, questions.show_question, "Read a question, and its answers"),
    Route("POST", f"{QUESTION}/close", questions.close_question, "Close a question", example={}),
    Route("GET", f"{WORKSPACE}/my-places", crew.show_places, "Read what I am asked about"),
    Route(
        "POST",
        f"{WORKSPACE}/my-places",
        crew.choose_places,
        "Choose what I am asked about",
        example={"line": ["line_3"], "equipment_family": ["centrifugal_pump"]},
    ),
    Route("GET", f"{WORKSPACE}/my-questions", crew.list_my_questions, "List my questions"),
    Route(
        "POST",
        f"{QUESTION}/answer",
        crew.answer_question,
        "Answer a question",
        status=201,
        example={"account": "I ease off when it sounds dull.", "consent": "granted"},
    ),
    Route("POST", f"{QUESTION}/pass", crew.pass_question, "Pass on a question", example={}),
]
