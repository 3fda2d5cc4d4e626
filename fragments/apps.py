from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save
from django.utils.translation import gettext_lazy as _


class FragmentsConfig(AppConfig):
    name = "fragments"
    verbose_name = _("Knowledge")

    def ready(self) -> None:
        from audit.people import members
        from fragments import assets, closed_fields, terms
        from fragments.lookup import gate_index, name_index
        from fragments.quorum import approvals, kinds, procedures
        from fragments.stores import index

        gate_index.connect()
        name_index.connect()
        index.connect()
        for signal in (post_save, post_delete):
            signal.connect(closed_fields.renew_vocabulary, sender=self.get_model("ClosedField"))
        members.roles_lost.connect(approvals.void_approvals_of_leaver)
        for kind in (terms.TermEdits, assets.AssetEdits, closed_fields.Closures):
            kinds.KINDS[kind.name] = kind
        procedures.connect()
