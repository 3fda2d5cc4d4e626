"""Why one past retrieval went as it did, in words."""

from collections.abc import Iterator

from audit.models import Entry
from fragments.conditions.sentences import in_full, sentences
from fragments.lookup import free_text
from fragments.models import Fragment, Revision
from fragments.stores import receipt
from retrieval.gate import Reason
from review.models import STANDING


def explain(entry: Entry) -> Iterator[str]:
    """Explains a retrieval's chain entry to an auditor."""
    facts = entry.facts
    free_text.put_back(entry.workspace_id, {entry.seq: facts})
    if free_text.DIGEST in facts and facts == entry.facts:
        yield "Words in the situation that the plant did not know have been erased."
    elif free_text.DIGEST in facts:
        role = f", for the role {facts['role']}" if "role" in facts else ""
        yield f"With the words that are kept off the chain: {in_full(facts['context'])}{role}."
    if "stops" in facts:
        yield f"The work was stopped by {', '.join(facts['stops'])}, so nothing was served."
    for served in facts["served"]:
        fragment = Fragment.with_ref(entry.workspace_id, served["id"]).get()
        revision: Revision = fragment.revisions.get(number=served["revision"])
        signers = " and ".join(vote.signed_name for vote in revision.votes.filter(STANDING))
        terms = " ".join(sentences(revision.conditions))
        yield f"{revision} was served, as approved by {signers}. {terms}"
        yield f"It said: {revision.account}" if revision.account else "Its words have been erased."
    for reason, refs in facts["withheld"].items():
        yield f"Withheld, {', '.join(refs)}: {Reason(reason).explanation}"
    if "floors" in facts:
        asked, used = facts["risk_class_asked"], facts["risk_class_used"]
        yield f"The agent said {asked} risk; {', '.join(facts['floors'])} made it {used}."
    if "decisions" in facts:
        yield f"These decisions of a quality lead held: {', '.join(facts['decisions'])}."
    if "waits_for" in facts:
        yield f"The agent was told to wait for {', '.join(facts['waits_for'])}."
    if "escalation" in facts:
        yield f"It went to a person, as {facts['escalation']}."
    yield from receipt.in_words(entry)
