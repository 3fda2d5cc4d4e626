"""The form on which a worker confirms or corrects a draft from an interview."""

from typing import Any

from django import forms
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from fragments.conditions import fields
from fragments.conditions.matching import flattened, nested
from fragments.models import InterviewDraft
from fragments.tags import in_sentences
from metis_site.worker_pages.offer_form import OfferForm


class DraftForm(OfferForm):
    """A condition that has no box of its own is a sentence, to leave ticked or not."""

    kept = forms.MultipleChoiceField(
        label=_("Keep these limits?"),
        help_text=_("Untick any that is wrong. Reviewers check them, and may add more."),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    def __init__(self, request: HttpRequest, draft: InterviewDraft) -> None:
        super().__init__(request, [draft.workspace_id])
        flat = flattened(draft.context)
        boxed = {f.name: flat.pop(f.name) for f in self.where if isinstance(flat.get(f.name), str)}
        for name in flat.keys() & {field.name for field in self.where}:
            del self.fields[name]  # it has several values, which one box cannot show
        self.limits: list[dict[str, Any]] = [
            *({name: value} for name, value in flat.items()),
            *({fields.EXCLUSIONS: [one]} for one in draft.context.get(fields.EXCLUSIONS, ())),
            *({name: draft.context[name]} for name in fields.DATES if name in draft.context),
        ]
        choices = [(str(n), in_sentences(nested(one))[0]) for n, one in enumerate(self.limits)]
        self.fields["kept"].choices = choices  # type: ignore[attr-defined]
        account = self.fields["account"]
        account.label, account.widget.attrs["rows"] = _("The words"), 12
        account.help_text = _("Change anything that is not how you would say it.")
        drafted = {
            "account": draft.account,
            "work_as_imagined": draft.work_as_imagined,
            "category": draft.category,
            "kept": list(dict(choices)),
        }
        self.start_from(boxed | drafted)

    def arguments(self) -> dict[str, Any]:
        offered = super().arguments()
        conditions = offered["context"]
        for limit in (self.limits[int(place)] for place in self.cleaned_data["kept"]):
            if fields.EXCLUSIONS in limit:
                conditions.setdefault(fields.EXCLUSIONS, []).extend(limit[fields.EXCLUSIONS])
            else:
                conditions |= limit
        return offered | {
            "context": nested(conditions),
            "work_as_imagined": self.cleaned_data["work_as_imagined"],
            "consent": "granted",
        }
