"""The names of countries, states and counties, for make_geo_extracts.py.

A district is a town's finest division. Districts are numbered in the order of their codes, so an
area is one range of them, or for a British county several.
"""

import gettext
import re
from collections import defaultdict

import polars as pl
import pycountry
from babel import Locale, UnknownLocaleError

from lect.geo.towns import name_keys

WIDELY_READ = ("en", "de", "fr", "es", "it", "pt", "nl")
GENERIC = re.compile(
    r"\b(city and (borough|county)|(royal|metropolitan|county) borough|borough|county|parish|city"
    r"|district|council|region|province|provincie|provincia|state|canton|kanton|département|comune"
    r"|gemeente|kommun|kommune|bezirk|politischer|regierungsbezirk|powiat|municipality|prefecture"
    r"|voivodeship|oblast|län|greater|the|sir)\b( (of|de|du|di|des|del))?\b",
    re.IGNORECASE,
)
# Each is GeoNames' name, then other usual ones. US abbreviations are the AP's and the GPO's.
USUAL = {
    "": "United States|America|U.S.A.|the States;United Kingdom|UK|Great Britain|Britain;"
    "The Netherlands|Holland;Czechia|Czech Republic;South Korea|Korea;United Arab Emirates|UAE;"
    "Ireland|Republic of Ireland|ROI;Turkey|Türkiye",
    "US": "Alabama|Ala;Alaska|Alas;Arizona|Ariz;Arkansas|Ark;California|Calif|Cal|Cali;"
    "Colorado|Colo;Connecticut|Conn;Delaware|Del;Florida|Fla;Illinois|Ill;Indiana|Ind;"
    "Kansas|Kan|Kans;Massachusetts|Mass;Michigan|Mich;Minnesota|Minn;Mississippi|Miss;Montana|Mont;"
    "Nebraska|Neb|Nebr;Nevada|Nev;New Mexico|N Mex;North Dakota|N Dak;Oklahoma|Okla;"
    "Oregon|Ore|Oreg;Pennsylvania|Penn|Penna;South Dakota|S Dak;Tennessee|Tenn;Texas|Tex;"
    "Washington|Wash|Washington State;West Virginia|W Va;Wisconsin|Wis|Wisc;Wyoming|Wyo;"
    "New York|New York State|Upstate New York",
    "CA": "Ontario|Ont;Quebec|Que|PQ;Alberta|Alta;Manitoba|Man;Saskatchewan|Sask;"
    "Newfoundland and Labrador|Newfoundland|Nfld;Prince Edward Island|PEI",
    "DE": "North Rhine-Westphalia|Nordrhein-Westfalen|NRW;Rheinland-Pfalz|RLP;Hesse|Hessen;"
    "Saxony|Sachsen;Saxony-Anhalt|Sachsen-Anhalt;Lower Saxony|Niedersachsen;Thuringia|Thüringen",
    "AT": "Styria|Steiermark;Carinthia|Kärnten;Tyrol|Tirol;Upper Austria|Oberösterreich;"
    "Lower Austria|Niederösterreich",
    "IT": "Sicily|Sicilia;Sardinia|Sardegna;Tuscany|Toscana;Lombardy|Lombardia;Piedmont|Piemonte;"
    "Apulia|Puglia",
    "ES": "Catalonia|Cataluña|Catalunya;Basque Country|Euskadi|País Vasco",
    "FR": "Brittany|Bretagne;Normandy|Normandie;Corsica|Corse",
    "BE": "Flanders|Vlaanderen;Wallonia|Wallonie",
    "NL": "Friesland|Fryslân;North Brabant|Noord-Brabant|Brabant;North Holland|Noord-Holland;"
    "South Holland|Zuid-Holland",
    "GB": "Northern Ireland|NI|N Ireland",
}
# British counties and regions as people name them, by GeoNames' codes of their councils.
BRITISH = {
    "Bedfordshire|Beds": "Z5 Z6 I1",
    "Berkshire|Berks": "P9 B3 K7 M1 P4 Q2",
    "Buckinghamshire|Bucks": "B9 I6",
    "Cambridgeshire|Cambs": "C3 K3",
    "Cheshire|Ches": "Z7 Z8 E9 P2 Q1 N2 O6",
    "Cornwall": "C6 Z9",
    "County Durham|Durham": "D8 D1 F5 N3 E5 M7 N6",
    "Derbyshire|Derbys": "D3 D2",
    "Devon|Devonshire": "D4 K4 O4",
    "Dorset": "D6 AA",
    "Essex": "E4 O3 M5",
    "Gloucestershire|Glos": "E6 M6",
    "Greater Manchester": "B1 C1 I2 K1 L2 L5 N2 O1 O6 P7",
    "Hampshire|Hants": "F2 K6 M4",
    "Hertfordshire|Herts": "F8",
    "Kent": "G5 I3",
    "Lancashire|Lancs": "H2 A8 A9 B1 C1 I2 K1 L2 L5 P7 G9 H8 L8 N1",
    "Leicestershire|Leics": "H5 H4",
    "Lincolnshire|Lincs": "H7 J2 J3",
    "Merseyside": "G9 H8 L8 N1 Q1",
    "Middlesex|Middx": "GLA",
    "Northamptonshire|Northants": "WNH NNH",
    "Nottinghamshire|Notts": "J9 J8",
    "Oxfordshire|Oxon": "K2",
    "Shropshire|Salop": "L6 O2",
    "Somerset": "M3 A4 J4",
    "Staffordshire|Staffs": "M9 N4",
    "Sussex": "P6 E2 B6",
    "East Sussex": "E2 B6",
    "Teesside|Cleveland": "F5 I5 K9 N3",
    "Tyne and Wear|Tyneside": "J5 E5 I7 M7 N6",
    "Warwickshire|Warks": "P3 C7 M2",
    "West Midlands": "A7 C7 D7 L7 M2 O8 Q3",
    "Wiltshire|Wilts": "P8 N9",
    "Worcestershire|Worcs": "Q4",
    "East Yorkshire|E Yorks|East Yorks": "E1 G6",
    "North Yorkshire|N Yorks|North Yorks": "J7 Q5 I5 K9",
    "South Yorkshire|S Yorks|South Yorks": "A3 D5 L3 L9",
    "West Yorkshire|W Yorks|West Yorks": "B4 C2 G8 H3 O7",
    "Yorkshire|Yorks": "E1 G6 J7 Q5 I5 K9 A3 D5 L3 L9 B4 C2 G8 H3 O7",
    "East Anglia": "I9 N5 C3 K3",
    "Ayrshire": "U4 V7 W4",
    "Lanarkshire": "V8 W5",
    "Perthshire": "W1",
    "Highlands": "V3",
    "Glamorgan": "Z3 X3 X5 Y3 Y5 Y9 Z1",
    "Gwent": "X2 X4 Y4 Y6 Z2",
}


def loose(name):
    return re.sub(r"\W", "", GENERIC.sub("", name).casefold())


def translations(domain, name, languages):
    found = (
        gettext.translation(domain, pycountry.LOCALES_DIR, [code], fallback=True)
        for code in languages
    )
    return {name, *(catalogue.gettext(name) for catalogue in found)}


def languages_of(country):
    return ["en", *(code.partition("-")[0] for code in country["languages"].split(",")[:4] if code)]


def country_names(code, country):
    names = {country["name"].strip()}
    if iso := pycountry.countries.get(alpha_2=code):
        names |= {getattr(iso, field, iso.name) for field in ("name", "official_name")}
    for language in {*WIDELY_READ, *languages_of(country)}:
        try:
            names.add(Locale.parse(language).territories.get(code, country["name"]))
        except (UnknownLocaleError, ValueError):
            continue
    return names


def iso_divisions(code, country):
    """By loose name, the other names and the abbreviation of each of a country's divisions."""
    found = defaultdict(list)
    for division in sorted(
        pycountry.subdivisions.get(country_code=code) or (), key=lambda d: d.code
    ):
        spelled = translations("iso3166-2", division.name, languages_of(country))
        names = {part.strip(" ]") for name in spelled for part in re.split(r"[\[/]", name)}
        names = {name for name in names if "-" not in name[:3]}
        short = division.code.partition("-")[2]
        foreign = translations("iso3166-2", division.name, WIDELY_READ)
        for name in {loose(name) for name in names | foreign}:
            found[name].append((names, {short} if short.isalpha() and len(short) > 1 else set()))
    return found


def make_areas(districts, countries, division_names):
    """A row per name and range. `districts` are the sorted codes of country, state and county."""
    ranges = defaultdict(list)
    for number, codes in enumerate(districts):
        for level in range(3):
            ranges[codes[: level + 1]].append(number)
    iso = {code: iso_divisions(code, country) for code, country in countries.items()}
    areas = []
    for codes, numbers in ranges.items():
        code, level = codes[0], len(codes) - 1
        if level == 0:
            label = countries[code]["name"].strip()
            names, short = country_names(code, countries[code]), {code, countries[code]["iso3"]}
        elif label := division_names.get(".".join(codes)):
            names, short = {label}, set()
            if code != "GB" or level == 1:
                for more, abbreviations in iso[code][loose(label)] * (level == 1 or code != "US"):
                    names, short = names | more, short | abbreviations
        else:
            continue
        for first, *others in (
            entry.split("|") for entry in USUAL.get(code if level else "", "").split(";")
        ):
            if first in names and level < 2:
                short |= {name for name in others if len(name) < 6}
                names |= set(others) - short
        bare = {GENERIC.sub("", name) for name in names}
        areas.append((code, level, label, names | bare, short, [numbers]))
    councils = {
        codes[2]: found for codes, found in ranges.items() if codes[0] == "GB" and codes[2:]
    }
    for names, members in BRITISH.items():
        parts = [councils[code] for code in members.split() if code in councils]
        areas = [a for a in areas if a[0] != "GB" or a[2] != names.split("|")[0]]
        areas.append(("GB", 2, names.split("|")[0], set(names.split("|")), set(), parts))
    rows = [
        (name, name in short, number, code, level, label * (name == label), part[0], part[-1])
        for number, (code, level, label, names, short, parts) in enumerate(areas)
        for name in sorted(names | short)
        for part in parts
    ]
    columns = ["key", "short", "area", "country", "level", "name", "first", "last"]
    frame = pl.DataFrame(rows, columns, orient="row")
    frame = frame.with_columns(key=name_keys(frame["key"])).filter(pl.col("key") != "")
    frame = frame.sort("area", "key", "first", "name").unique(
        ["area", "key", "first"], keep="last", maintain_order=True
    )
    return frame.cast({"area": pl.Int32, "level": pl.Int8, "first": pl.Int32, "last": pl.Int32})
