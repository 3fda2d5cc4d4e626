from tests.site import PUMP_DEMO, Site


def test_an_auditors_day_on_the_command_line(site, tmp_path):
    site.run("demo", PUMP_DEMO)
    (receipt,) = site.json("fragment", "recall", "TF-00001")
    assert "was served" in site.run("audit", "read", "--seq", str(receipt["seq"]))
    (checkpoint := tmp_path / "checkpoint.json").write_text(
        site.run("audit", "checkpoint", "--json")
    )
    site.run("erasure", "hold", "--reason", "Claim 7.")
    assert not site.json("fragment", "erase", "TF-00001", "--as", "human:demo-worker")["erased"]
    site.run("erasure", "release", "HOLD-00001")
    assert not [
        f for f in site.home.rglob("*") if f.is_file() and b"wait for the alarm" in f.read_bytes()
    ]
    site.run("audit", "verify", "--checkpoint", checkpoint)
    site.run("audit", "export", "--out", tmp_path / "chain.json")

    elsewhere = Site(tmp_path / "elsewhere")
    assert elsewhere.json(
        "audit", "verify", "--file", tmp_path / "chain.json", "--checkpoint", checkpoint
    )["verified"]
    assert not (elsewhere.home / "metis.sqlite3").exists()
