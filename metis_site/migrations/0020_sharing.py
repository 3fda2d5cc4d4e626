from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("metis_site", "0019_signed_sources_and_test_notices"),
    ]

    operations = [
        migrations.AlterField(
            model_name="delivery",
            name="kind",
            field=models.CharField(
                choices=[
                    ("escalation.opened", "An agent is waiting for a decision"),
                    ("escalation.chased", "An agent is still waiting"),
                    ("escalation.raised", "Nobody has decided an escalation"),
                    ("escalation.decided", "An escalation was decided"),
                    ("escalation.lifted", "Rulings were ended early"),
                    ("escalation.digest", "Guidance nearly fitted, and you are asked about it"),
                    ("stop.placed", "Work has been stopped"),
                    ("stop.reminded", "Work is still stopped"),
                    ("stop.ending", "A stop is about to end"),
                    ("stop.ended", "A stop has ended"),
                    ("stop.lifted", "A stop was lifted"),
                    ("whisper.waiting", "A question is waiting for you"),
                    ("share.offered", "A question is waiting for you"),
                    ("question.reminded", "See whether a question to the crew waits for you"),
                    ("interview.drafted", "A draft from your interview is waiting for you"),
                    ("review.waiting", "A review is waiting"),
                    ("review.decided", "A review was decided"),
                    ("fragment.contested", "A fragment was contested"),
                    ("outcome.reported", "An agent reported a bad outcome"),
                    ("fragment.withdrawn", "A fragment was withdrawn"),
                    ("fragment.renewal_due", "A review date is near"),
                    ("fragment.expired", "A review date has passed"),
                    ("fragment.recalled", "A fragment was retired for a safety concern"),
                    ("change_request.raised", "A change to a procedure was asked for"),
                    ("procedure.changed", "A procedure was changed"),
                    ("fragment.absorbed", "Know-how is now part of a procedure"),
                    ("record.integrity_failed", "A fragment was changed outside Metis"),
                    ("gate.closed", "The gate is closed, and every agent is waiting"),
                    ("gate.reopened", "A closure of the gate was ended"),
                    ("record.verification_failed", "The record does not verify"),
                    ("record.checkpoint", "A checkpoint to keep"),
                    ("person.relayed", "Something was passed on in your name"),
                    ("clock.leapt", "The server's clock has leapt forward"),
                    ("mail.refused", "The mail server is turning this site's mail away"),
                    ("notice.test", "This is the test that you asked for"),
                    ("account.password", "Set your password"),
                    ("account.address_changed", "Your email address was changed"),
                    ("account.factor_changed", "Your second factor was changed"),
                ],
                max_length=32,
                verbose_name="about",
            ),
        ),
    ]
