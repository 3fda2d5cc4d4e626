"""Workspaces that exist keep `hold`, which was the only rule. New ones get `ask`."""

from django.db import migrations, models


def near_misses(default: str) -> models.CharField:
    return models.CharField(
        choices=[
            ("ask", "Ask: the work goes on, and quality leads are asked in a daily digest"),
            ("hold", "Hold: the agent waits until a quality lead has decided"),
        ],
        default=default,
        max_length=8,
        verbose_name="when guidance nearly fits",
    )


class Migration(migrations.Migration):
    dependencies = [("audit", "0011_daily_verification")]

    operations = [
        migrations.AddField("historicalpolicy", "near_misses", near_misses("hold")),
        migrations.AddField("policy", "near_misses", near_misses("hold")),
        migrations.AlterField("historicalpolicy", "near_misses", near_misses("ask")),
        migrations.AlterField("policy", "near_misses", near_misses("ask")),
    ]
