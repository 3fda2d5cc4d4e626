from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fragments", "0020_no_stop_words"),
    ]

    operations = [
        migrations.AddField(
            model_name="pattern",
            name="before",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
