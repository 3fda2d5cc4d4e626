from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fragments", "0016_forget_removed_cases"),
    ]

    operations = [
        migrations.AddField(
            model_name="interviewdraft",
            name="is_closed",
            field=models.BooleanField(default=False, help_text="Even if a hold keeps its words."),
        ),
    ]
