"""How often cue words find the category: `python -m tests.benchmarks.cue_words`.

Every account here is model-written and model-labelled.
"""

from pathlib import Path

from fragments.taxonomy import Category, infer_category, likely_categories

FOLDER = Path(__file__).parents[1] / "fragments" / "accounts"


def labelled(name):
    lines = (FOLDER / f"{name}.tsv").read_text().splitlines()
    return [tuple(line.split("\t")) for line in lines if not line.startswith("#")]


def tally(accounts):
    counts = dict.fromkeys(("right", "wrong", "guess", "among three"), 0)
    for name, account in accounts:
        category, is_a_guess = infer_category(account)
        counts["guess" if is_a_guess else "right" if category.name == name else "wrong"] += 1
        counts["among three"] += Category[name] in likely_categories(account)
    return counts


if __name__ == "__main__":
    from tests.benchmarks.model_help import ACCOUNTS

    sets = {name: labelled(name) for name in ("tuning", "held_out")}
    for title, accounts in (sets | {"model_help": list(ACCOUNTS.items())}).items():
        print(f"{title}, {len(accounts)} accounts: {tally(accounts)}")
