from datetime import timedelta

import pytest
from django.utils import timezone

from audit import events
from audit.chain import clock
from audit.chain.recording import recording
from audit.models import Entry


def write(plant):
    with recording(plant.quality) as record:
        return record.event(events.RECORD_ACKNOWLEDGED).at


@pytest.mark.both_databases
def test_time_never_runs_before_the_newest_entry(plant, later):
    newest = write(plant)
    for minutes in (1, 60, 500_000):
        later(minutes=-minutes)
        assert clock.now(plant.workspace.pk) >= newest
        newest = write(plant)
    times = list(Entry.objects.order_by("seq").values_list("at", flat=True))
    assert times == sorted(times)


def test_time_runs_on_behind_a_clock_that_was_set_back_and_rejoins_it(plant, later):
    began = write(plant)
    later(days=-365)
    write(plant)
    later(hours=9)
    assert timedelta(hours=9) <= write(plant) - began < timedelta(hours=9, minutes=1)
    later(days=365, minutes=1)
    assert abs(write(plant) - timezone.now()) < timedelta(minutes=1)
    assert clock.is_trusted(plant.workspace.pk)


def test_hosts_that_differ_a_little_do_not_drive_time_forward(plant, later):
    began = write(plant)
    later(days=-1)
    for minutes in (2, -2) * 5:
        later(minutes=minutes)
        write(plant)
    assert write(plant) - began < timedelta(minutes=3)


def test_a_nested_recording_does_not_put_entries_out_of_order(plant):
    with recording(plant.quality) as outer:
        inner = write(plant)
        assert outer.event(events.RECORD_ACKNOWLEDGED).at >= inner


def test_a_long_weekend_is_no_leap_and_entries_do_not_confirm_one(plant, later):
    later(days=5)
    write(plant)
    assert clock.is_trusted(plant.workspace.pk)
    later(days=8)
    write(plant)
    assert not clock.is_trusted(plant.workspace.pk)
