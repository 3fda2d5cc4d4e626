from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0012_near_miss_policy"),
    ]

    operations = [
        migrations.AddField(
            model_name="historicalpolicy",
            name="accepts_offers",
            field=models.BooleanField(
                default=True,
                help_text="A copy still needs the quorum here. Copies that have come stay.",
                verbose_name="take offers from other workspaces",
            ),
        ),
        migrations.AddField(
            model_name="policy",
            name="accepts_offers",
            field=models.BooleanField(
                default=True,
                help_text="A copy still needs the quorum here. Copies that have come stay.",
                verbose_name="take offers from other workspaces",
            ),
        ),
    ]
