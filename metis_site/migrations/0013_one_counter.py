"""No stored tally has a time zone, so each workspace's chain is counted afresh."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("metis_site", "0012_closure_notices")]

    operations = [
        migrations.DeleteModel("Bookmark"),
        migrations.DeleteModel("OpenGap"),
        migrations.RemoveField("tally", "by_day"),
        migrations.AddField(
            "tally",
            "time_zone",
            models.CharField(
                default="", help_text="The one whose days were counted.", max_length=64
            ),
            preserve_default=False,
        ),
        migrations.AlterField(
            "daycount", "counts", models.JSONField(help_text="By the names that `tallying` gives.")
        ),
    ]
