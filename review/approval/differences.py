"""What differs between two revisions, word by word, for a reviewer to read."""

from django.utils.translation import gettext as _

from audit.chain.differences import Difference, changed_words
from fragments.conditions.sentences import sentences
from fragments.models import Revision


def compare(before: Revision, after: Revision) -> list[Difference]:
    old, new = in_words(before), in_words(after)
    return [
        Difference(name, changed_words(old[name], new[name], by_line=name == _("Conditions")))
        for name in old
        if old[name] != new[name]
    ]


def in_words(revision: Revision) -> dict[str, str]:
    return {
        _("Title"): revision.title,
        _("Account"): revision.account,
        _("Category"): revision.get_category_display(),
        _("Layer"): revision.get_layer_display(),
        _("Conditions"): "\n".join(sorted(sentences(revision.conditions), reverse=True)),
        _("Use constraints"): "\n".join(map(str, revision.constraints)),
        _("Change control"): ", ".join(revision.change_control.values()),
        _("Review date"): str(revision.review_date or ""),
        _("A near miss goes to a person"): _("Yes") if revision.near_miss_escalates else _("No"),
        _("Supersedes"): revision.supersedes.ref if revision.supersedes else "",
    }
