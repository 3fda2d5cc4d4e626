from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("review", "0008_sharing"),
    ]

    operations = [
        migrations.AlterField(
            model_name="review",
            name="cause",
            field=models.CharField(
                choices=[
                    ("confirmed", "Confirmed by the worker"),
                    ("contest", "Contested"),
                    ("renewal", "Due for renewal"),
                    ("reviewer", "Opened by a reviewer"),
                    ("referral", "Referred from an escalation"),
                    ("proposed", "Proposed by an agent"),
                    ("outcome", "Reported to harm, or not to help"),
                    ("effect", "More faults in the work orders"),
                    ("change", "A procedure or asset changed"),
                    ("unsound", "Its conditions need mending"),
                    ("shared", "Shared by another workspace"),
                    ("elsewhere", "Something changed in a workspace that shares it"),
                ],
                max_length=16,
                verbose_name="cause",
            ),
        ),
    ]
