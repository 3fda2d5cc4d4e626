from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fragments", "0018_free_text"),
    ]

    operations = [
        migrations.AddField(
            model_name="interest",
            name="weekly_notice",
            field=models.BooleanField(default=False),
        ),
    ]
