from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fragments", "0021_seconds_before_an_action"),
    ]

    operations = [
        migrations.AddField(
            model_name="historicalmemoryitem",
            name="work_type",
            field=models.CharField(blank=True, max_length=200, verbose_name="type of work"),
        ),
        migrations.AddField(
            model_name="memoryitem",
            name="work_type",
            field=models.CharField(blank=True, max_length=200, verbose_name="type of work"),
        ),
    ]
