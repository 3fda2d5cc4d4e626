"""Units, from our own table of spellings. No caller's text reaches pint, which evaluates it."""

import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

# Only units of one kind convert. Kinds are stricter than dimensions, under which 23 Hz would be
# 219.6 rpm, a torque an energy, and a rise of 8 °C a temperature of 281 K.
_TABLE = {
    "temperature": {
        "degC": "°C degC C celsius ºC",
        "degF": "°F degF F fahrenheit ºF",
        "kelvin": "K kelvin",
    },
    "temperature difference": {
        "delta_degC": "delta_degC Δ°C delta_K ΔK",
        "delta_degF": "delta_degF Δ°F",
    },
    "pressure": {"Pa": "Pa", "hPa": "hPa", "kPa": "kPa", "MPa": "MPa", "mbar": "mbar",
                 "bar": "bar", "psi": "psi", "atm": "atm"},
    "gauge pressure": {"bar": "barg", "psi": "psig"},
    "rotation": {"rpm": "rpm r/min rev/min", "rps": "rps rev/s", "rad/s": "rad/s"},
    "frequency": {"Hz": "Hz", "kHz": "kHz"},
    "torque": {"N*m": "Nm N·m N.m N*m", "kN*m": "kNm", "lbf*ft": "lbf·ft lb-ft ft-lb"},
    "force": {"N": "N", "kN": "kN", "lbf": "lbf"},
    "power": {"mW": "mW", "W": "W watt watts", "kW": "kW", "MW": "MW", "hp": "hp"},
    "energy": {"J": "J", "kJ": "kJ", "Wh": "Wh", "kWh": "kWh"},
    "length": {"nm": "nm", "um": "µm um", "mm": "mm", "cm": "cm", "m": "m", "inch": "in inch",
               "ft": "ft"},
    "mass": {"mg": "mg", "g": "g", "kg": "kg", "tonne": "t tonne", "lb": "lb lbs"},
    "time": {"ms": "ms", "s": "s sec seconds", "minute": "min minutes", "hour": "h hr hours",
             "day": "d days"},
    "volume": {"mL": "mL", "L": "L litre litres liter liters", "m**3": "m³"},
    "flow": {"L/s": "L/s", "L/min": "L/min lpm", "L/hour": "L/h", "m**3/hour": "m³/h"},
    "speed": {"mm/s": "mm/s", "m/s": "m/s", "m/min": "m/min", "inch/s": "in/s", "km/hour": "km/h"},
    "current": {"mA": "mA", "A": "A amps"},
    "voltage": {"mV": "mV", "V": "V volts", "kV": "kV"},
    "viscosity": {"Pa*s": "Pa·s Pa.s", "mPa*s": "mPa·s mPa.s cP"},
    "density": {"kg/m**3": "kg/m³", "g/cm**3": "g/cm³ g/mL"},
    "proportion": {"percent": "% percent %RH", "ppm": "ppm"},
    "sound level": {"dB": "dB"},
    "acidity": {"pH": "pH"},
}  # fmt: skip


@dataclass(frozen=True)
class Unit:
    kind: str
    pint_name: str


def _compact(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).split())


SPELLINGS = {
    _compact(spelling): Unit(kind, name)
    for kind, units in _TABLE.items()
    for name, spellings in units.items()
    for spelling in spellings.split()
}
_KELVIN = SPELLINGS["K"]


def find_unit(text: str) -> Unit | None:
    """Case is forgiven, as in RPM, except where it could be the whole meaning, as in mW."""
    spelling = _compact(text)
    if spelling in SPELLINGS:
        return SPELLINGS[spelling]
    alike = [known for known in SPELLINGS if known.lower() == spelling.lower()]
    milli_or_mega = spelling[:1] in "mM" and len(spelling) > 1
    alike = [known for known in alike if not milli_or_mega or known[0] == spelling[0]]
    return SPELLINGS[alike[0]] if len({SPELLINGS[known] for known in alike}) == 1 else None


def convert(value: Fraction, source: Unit, target: Unit) -> Fraction | None:
    """Exactly, so that a value on a bound stays on it. None between kinds."""
    if source == target:
        return value
    kinds = {source.kind, target.kind}
    if len(kinds) > 1 and not (_KELVIN in (source, target) and "temperature difference" in kinds):
        return None
    scale, offset = _line(source.pint_name, target.pint_name)
    return value * scale + offset


@cache
def _line(source: str, target: str) -> tuple[Fraction, Fraction]:
    zero, one = (Fraction(_registry().Quantity(Fraction(n), source).to(target).m) for n in (0, 1))
    return one - zero, zero


@cache
def _registry() -> Any:
    import pint  # takes half a second, and most workspaces never convert anything

    return pint.UnitRegistry(non_int_type=Fraction)
