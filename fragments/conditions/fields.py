"""The fields of a context."""

# The most selective comes first, which is the order of the database index.
IDENTITY = (
    "equipment_id",
    "material_lot",
    "equipment_family",
    "product_family",
    "line",
    "area",
    "site",
)

DESCRIPTIONS = {
    "site": "The plant or campus.",
    "area": "The part of the site.",
    "line": "The production line.",
    "equipment_family": "The kind of machine, such as centrifugal_pump.",
    "equipment_id": "The very machine, such as PUMP-A.",
    "product_family": "The kind of product being made.",
    "material_lot": "The lot or batch of material.",
    "operating_mode": "How the equipment is running, such as high_load.",
    "shift_pattern": "The shift, such as night.",
    "role": "The job of the person doing the work, such as operator.",
    "trigger_context": "What prompted the question, such as pre_alarm.",
    "risk_class": "How much is at stake. High and critical always go to a person.",
}
NAMED = tuple(DESCRIPTIONS)

LABELS = {"equipment_id": "equipment", "shift_pattern": "shift", "trigger_context": "trigger"}
# The field that each label on a page stands for. No reading may take one of these names.
CALLED = {label: name for name, label in LABELS.items()} | {
    "risk": "risk_class",
    "kind_of_machine": "equipment_family",
}

ENVIRONMENT = "environmental_conditions"
EXCLUSIONS = "exclusion_conditions"
DATES = ("valid_from", "valid_until")
CONDITIONS_ONLY = (EXCLUSIONS, *DATES)
EVERY = (*NAMED, ENVIRONMENT, *CONDITIONS_ONLY)

RISK_CLASSES = ("low", "moderate", "high", "critical")
HIGH_RISK = frozenset({"high", "critical"})

VALUE_LIMIT = 256
ENTRIES_LIMIT = 32
BYTES_LIMIT = 4_096
