"""What differed between a fragment and a situation that it nearly fits."""

from audit.refusals import quoted
from audit.texts import ID_LIMIT
from fragments.conditions import fields
from fragments.conditions.validation import misspelt_field
from fragments.conditions.values import normalise


def ignorable_field(text: str) -> str:
    """Checks one name in the policy `near_miss_ignores`: a situational field, or a reading."""
    name = normalise(text)
    if not (name and text.isprintable() and len(text) <= ID_LIMIT):
        raise ValueError(f"has {quoted(text)}, which is not the name of a field.")
    if name in (*fields.IDENTITY, fields.ENVIRONMENT, *fields.CONDITIONS_ONLY):
        raise ValueError(
            f"has {name}, which never makes a near miss; name a field such as trigger_context."
        )
    if name not in fields.NAMED and (meant := misspelt_field(name)):
        raise ValueError(f"has {quoted(text)}; did you mean {meant}?")
    return name
