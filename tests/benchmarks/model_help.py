"""Scores a real model's drafts on one made-up account of each category. They are model-labelled.

With METIS_MODEL_URL and METIS_MODEL set: python -m tests.benchmarks.model_help
"""

# ruff: noqa: E501 - an account to a line
import os
import statistics
import tempfile
import time

ACCOUNTS = {
    "K1": "I vent the filter housing before opening the inlet, though the sheet has it the other way.",
    "K2": "On the capper I keep my elbow in and let my body weight seat the head, not my arm.",
    "K3": "I feed the next sheet on the second clunk of the press, never straight after the first.",
    "K4": "Oven 2 reads eight degrees low at the back, so I load the thick parts at the front.",
    "K5": "When the flour has come in on a wet day I hold back two litres of water at the mixer.",
    "K6": "I grind a flat on the scraper so that it clears the die without scoring it.",
    "K7": "At high load a dull rumble from the pump tells me to ease off before any alarm.",
    "K8": "A good weld bead has even ripples like stacked coins; anything else I send back.",
    "K9": "As a rule I add one minute of drying for every ten kilos over the standard charge.",
    "K10": "If streaks repeat every 40 cm it is the second roller, and if random it is the ink.",
    "K11": "When the hopper level starts to swing, a jam is ten minutes off, so I clear it now.",
    "K12": "Late on night shift I know I misread labels, so I have someone check the lot number.",
    "K13": "When several alarms go at once I take one slow breath and read the first one aloud.",
    "K14": "At handover I walk the line with the outgoing lead and ask what worries them.",
    "K15": "We tell every new starter about the flood of tank 4, so they always check the drain.",
    "K16": "I will not pass a batch that is barely in limits if it is going into infant food.",
    "K17": "I run the small orders first on Fridays, since the bottleneck next week is the labeller.",
}


def main():
    import metis_site

    metis_site.setup()
    from fragments import model_help
    from fragments.models import Draft
    from fragments.taxonomy import Category, infer_category
    from tests.plant import Plant

    plant, seconds, right, by_cue_words = Plant(), [], 0, 0
    for name, account in ACCOUNTS.items():
        ref, began = plant.capture(account, {}, worker=f"human:{name}"), time.perf_counter()
        assert model_help.draft_waiting() == 1, "the model did not answer"
        seconds.append(time.perf_counter() - began)
        draft = Draft.objects.get(fragment=plant.fragment(ref))
        right += draft.category == Category[name]
        by_cue_words += infer_category(account) == (Category[name], False)
        print(name, draft.category, draft.conditions, draft.summary, sep=" | ", flush=True)
    print(f"Category right: {right} of {len(ACCOUNTS)}; by cue words alone: {by_cue_words}.")
    print(f"Median time for a draft: {statistics.median(seconds):.0f} s.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["METIS_HOME"]:
        main()
