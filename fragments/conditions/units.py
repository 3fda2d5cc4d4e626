"""Units, from our own table of spellings. No caller's text reaches pint, which evaluates it."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, lru_cache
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
    "pressure": {"Pa": "Pa N/m²", "hPa": "hPa", "kPa": "kPa", "MPa": "MPa N/mm²", "mbar": "mbar",
                 "bar": "bar", "psi": "psi lbf/in²", "atm": "atm", "torr": "Torr", "mmHg": "mmHg",
                 "inHg": "inHg", "mmH2O": "mmH2O mmWC", "inH2O": "inH2O inWC",
                 "kgf/cm**2": "kgf/cm² kg/cm²"},
    "gauge pressure": {"bar": "barg bar(g)", "mbar": "mbarg", "psi": "psig", "kPa": "kPag kPa(g)"},
    "absolute pressure": {"bar": "bara bar(a)", "mbar": "mbara", "psi": "psia",
                          "kPa": "kPaa kPa(a)"},
    "rotation": {"rpm": "rpm r/min rev/min", "rps": "rps rev/s r/s", "rad/s": "rad/s"},
    "frequency": {"Hz": "Hz", "kHz": "kHz", "MHz": "MHz"},
    "torque": {"N*m": "Nm N·m N.m N*m N-m", "kN*m": "kNm kN·m", "lbf*ft": "lbf·ft lb-ft ft-lb",
               "lbf*inch": "lbf·in lb-in in-lb"},
    "force": {"N": "N", "kN": "kN", "lbf": "lbf", "kgf": "kgf"},
    "power": {"mW": "mW", "W": "W watt watts", "kW": "kW", "MW": "MW", "hp": "hp"},
    "apparent power": {"V*A": "VA", "kV*A": "kVA kV·A"},
    "energy": {"J": "J", "kJ": "kJ", "MJ": "MJ", "Wh": "Wh W·h", "kWh": "kWh kW·h",
               "MWh": "MWh MW·h"},
    "length": {"nm": "nm", "um": "µm um micron microns", "mm": "mm", "cm": "cm", "m": "m",
               "km": "km", "inch": "in inch inches", "ft": "ft feet"},
    "mass": {"mg": "mg", "g": "g", "kg": "kg", "tonne": "t tonne tonnes", "lb": "lb lbs"},
    "time": {"us": "µs", "ms": "ms", "s": "s sec secs second seconds",
             "minute": "min mins minute minutes", "hour": "h hr hrs hour hours",
             "day": "d day days"},
    "volume": {"mL": "mL", "L": "L litre litres liter liters", "hL": "hL", "m**3": "m³ M3",
               "gallon": "gal gal(US)", "ft**3": "ft³"},
    "flow": {"mL/min": "mL/min", "L/s": "L/s lps", "L/min": "L/min lpm", "L/hour": "L/h lph",
             "m**3/s": "m³/s", "m**3/min": "m³/min", "m**3/hour": "m³/h M3/h",
             "m**3/day": "m³/d", "gallon/min": "gpm usgpm gal/min gal(US)/min",
             "gallon/hour": "gph gal/h", "imperial_gallon/min": "igpm gal(UK)/min",
             "ft**3/min": "cfm ft³/min"},
    "flow at normal conditions": {"m**3/hour": "Nm³/h"},
    "flow at standard conditions": {"ft**3/min": "scfm", "ft**3/hour": "scfh"},
    "mass flow": {"g/s": "g/s", "g/min": "g/min", "kg/s": "kg/s", "kg/min": "kg/min",
                  "kg/hour": "kg/h", "tonne/hour": "t/h tph tonne/h tonnes/h", "tonne/day": "t/d",
                  "lb/min": "lb/min", "lb/hour": "lb/h lbs/h"},
    "speed": {"mm/s": "mm/s", "mm/min": "mm/min", "m/s": "m/s", "m/min": "m/min",
              "inch/s": "in/s ips", "ft/s": "ft/s", "ft/min": "ft/min fpm", "km/hour": "km/h"},
    "acceleration": {"m/s**2": "m/s²", "mm/s**2": "mm/s²"},
    "current": {"uA": "µA uA", "mA": "mA", "A": "A amp amps", "kA": "kA"},
    "voltage": {"mV": "mV", "V": "V volt volts", "kV": "kV"},
    "resistance": {"ohm": "Ω ohm ohms", "kiloohm": "kΩ kohm", "megaohm": "MΩ Mohm"},
    "conductivity": {"uS/cm": "µS/cm uS/cm", "mS/cm": "mS/cm", "S/m": "S/m"},
    "viscosity": {"Pa*s": "Pa·s Pa.s", "mPa*s": "mPa·s mPa.s cP"},
    "kinematic viscosity": {"mm**2/s": "cSt mm²/s"},
    "density": {"kg/m**3": "kg/m³ g/L", "g/cm**3": "g/cm³ g/mL kg/L", "mg/L": "mg/L"},
    "proportion": {"percent": "% percent %RH", "ppm": "ppm"},
    "sound level": {"dB": "dB"},
    "acidity": {"pH": "pH"},
}  # fmt: skip

# The codes of UNECE Recommendation 20, which OPC UA servers send. Codes that are only digits, or
# that plants write for another unit (PS, HP, GJ), are left out.
_UNECE = """
    CEL=°C FAH=°F KEL=K PAL=Pa A97=hPa KPA=kPa MPA=MPa MBR=mbar BAR=bar ATM=atm HN=mmHg
    F79=inHg F78=inH2O E42=kgf/cm² C55=N/m² C56=N/mm² RPM=rpm M46=rpm RPS=rps 2A=rad/s HTZ=Hz
    KHZ=kHz MHZ=MHz NU=Nm B48=kNm M92=lbf·ft F21=lbf·in NEW=N B47=kN C78=lbf B37=kgf C31=mW WTT=W
    KWT=kW MAW=MW D46=VA KVA=kVA JOU=J KJO=kJ 3B=MJ WHR=Wh KWH=kWh MWH=MWh C45=nm 4H=µm MMT=mm
    CMT=cm MTR=m KMT=km INH=in FOT=ft MGM=mg GRM=g KGM=kg TNE=t LBR=lb B98=µs C26=ms SEC=s MIN=min
    HUR=h DAY=d MLT=mL LTR=L HLT=hL MTQ=m³ GLL=gal FTQ=ft³ G51=L/s L2=L/min E32=L/h MQS=m³/s
    G53=m³/min MQH=m³/h G52=m³/d G2=gpm G3=igpm G50=gph 2L=cfm Q40=Nm³/h F29=g/s F28=g/min KGS=kg/s
    F31=kg/min E93=kg/h E18=t/h L71=t/d K78=lb/min 4U=lb/h C16=mm/s H81=mm/min MTS=m/s 2X=m/min
    FS=ft/s FR=ft/min KMH=km/h MSK=m/s² M41=mm/s² B84=µA 4K=mA AMP=A B22=kA 2Z=mV VLT=V KVT=kV
    OHM=Ω B49=kΩ B75=MΩ G42=µS/cm H61=mS/cm D10=S/m C65=Pa·s C24=mPa·s C7=cP 4C=cSt C17=mm²/s
    KMQ=kg/m³ B35=kg/L M1=mg/L P1=% 2N=dB Q30=pH
"""

# A spelling that is a unit's symbol just as it stands is never taken for a slip of case.
_SYMBOL = re.compile(
    r"[fpnμumcdhkMGT]?(?:[mgstAKNJWCVFSTHMGL\u03a9]|Pa|Hz|Wb|Sv|Gy)|[aDk]|kn|Gal|Cal"
)
_PER = {"hr": "h", "hour": "h", "sec": "s", "day": "d"}


@dataclass(frozen=True)
class Unit:
    kind: str
    pint_name: str


def _compact(text: str) -> str:
    spelling = "".join(unicodedata.normalize("NFKC", text).replace("^", "").split())
    head, slash, per = spelling.partition("/")
    return head + slash + _PER.get(per.lower(), per)


SPELLINGS = {
    _compact(spelling): Unit(kind, name)
    for kind, units in _TABLE.items()
    for name, spellings in units.items()
    for spelling in spellings.split()
}
CODES = {
    code: SPELLINGS[_compact(spelling)]
    for code, spelling in (pair.split("=") for pair in _UNECE.split())
}
_KELVIN = SPELLINGS["K"]


@lru_cache(maxsize=256)
def find_unit(text: str) -> Unit | None:
    """Case is forgiven, as in RPM, except where it could be the whole meaning, as in mS."""
    spelling = _compact(text)
    if unit := SPELLINGS.get(spelling) or CODES.get(text.strip()):
        return unit
    head = spelling.partition("/")[0]
    alike = {
        unit
        for known, unit in SPELLINGS.items()
        if known.lower() == spelling.lower() and _may_be_meant(head, known.partition("/")[0])
    }
    return alike.pop() if len(alike) == 1 else None


def are_different(one: str, other: str) -> bool:
    """Whether two spellings are two units, whether or not Metis can convert them."""
    meant = [
        find_unit(text) or (text if _SYMBOL.fullmatch(_compact(text).partition("/")[0]) else None)
        for text in (one, other)
    ]
    return None not in meant and meant[0] != meant[1]


def _may_be_meant(typed: str, known: str) -> bool:
    swaps_milli_and_mega = typed[:1] in "mM" and typed[:1] != known[:1]
    return typed == known or not (swaps_milli_and_mega or _SYMBOL.fullmatch(typed))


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


# A number with its unit, such as 5 bar, read from text.

NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?"
NUMBER_AND_REST = re.compile(rf"({NUMBER})\s*(.*)", re.DOTALL)

_ROUNDING = Fraction(1, 100)


@dataclass(frozen=True)
class Quantity:
    number: Fraction
    unit: Unit | None  # None for a bare number

    @classmethod
    @lru_cache(maxsize=2_048)
    def of(cls, text: str) -> "Quantity | None":
        """None unless it is a number, alone or with a unit that Metis knows."""
        parts = NUMBER_AND_REST.fullmatch(_tidied(text))
        if parts is None:
            return None
        unit = find_unit(parts[2]) if parts[2] else None
        return None if parts[2] and not unit else cls(Fraction(parts[1]), unit)

    def in_unit_of(self, other: "Quantity") -> Fraction | None:
        """As with a range, a bare number is taken to be in the other's unit."""
        if self.unit is None:
            return self.number
        return convert(self.number, self.unit, other.unit) if other.unit else None

    def may_be(self, other: "Quantity") -> bool:
        """Also true if they do not convert, or if one may be the other converted and rounded."""
        converted, back = self.in_unit_of(other), other.in_unit_of(self)
        if converted is None or converted == other.number:
            return True
        if back is None or self.unit in (None, other.unit):
            return False
        return round(back) == self.number != 0 or abs(back - self.number) <= abs(back) * _ROUNDING


def differ_in_unit(one: str, other: str) -> bool:
    """For two texts that differ only in case: whether that makes two units, as in mS and ms."""
    found = [NUMBER_AND_REST.fullmatch(_tidied(text)) for text in (one, other)]
    spellings = [parts[2] for parts in found if parts]
    if len(spellings) < 2 or re.fullmatch(r"\d+[a-zA-Z]", one):  # 12a is the name of bay 12A
        return False
    return are_different(*spellings)


def _tidied(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").strip()
    return re.sub(r"(?<=[0-9])[_-](?=[^\W\d])", " ", text)
