"""The catalogues that Metis carries, and a plant's own."""

import gettext

import pytest

from audit.refusals import InvalidInput
from metis_site.config.home import LOCALE_DIR, offered_languages
from metis_site.workers import catalogues, extraction


@pytest.fixture(scope="module")
def needed():
    return {(one.context, one.id) for one in extraction.workers_strings() if one.id}


@pytest.mark.parametrize("locale", ["es", "pl", "de", "fr"])
def test_every_string_is_translated_and_compiled(needed, locale):
    """If this fails, run `make messages`, translate what is empty or fuzzy, and run it again."""
    path = catalogues.path_of(LOCALE_DIR, locale)
    catalogue = catalogues.read_catalogue(path)
    assert needed - {(one.context, one.id) for one in catalogues.translated(catalogue)} == set()
    assert list(catalogues.faults_in(catalogue)) == []
    assert "model-made" in catalogue.header_comment
    with path.with_suffix(".mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)
    for one in catalogues.translated(catalogue):
        if one.pluralizable:
            assert compiled.ngettext(*one.id, 5) in one.string[1:]
        else:
            key = f"{one.context}\x04{one.id}" if one.context else one.id
            assert compiled.gettext(key) == one.string


@pytest.fixture
def own_folder(settings, home):
    settings.LOCALE_PATHS = [home / "locale", LOCALE_DIR]
    return home / "locale"


def correct(language, english, text):
    path = catalogues.start(language)
    catalogue = catalogues.read_catalogue(path)
    catalogue[english].string = text
    catalogues.write_catalogue(path, catalogue)


def test_a_plant_corrects_one_string_and_adds_a_language(db, client, settings, own_folder):
    correct("es", "I have an invitation", "Me han invitado")
    correct("ro", "I have an invitation", "Am o invitație")
    catalogues.compile_all()
    settings.LANGUAGES = offered_languages(own_folder)  # as a restart does
    spanish, romanian = (
        client.get("/accounts/login/", headers={"Accept-Language": one}).text
        for one in ("es", "ro")
    )
    assert ("Me han invitado" in spanish, "Crear o restablecer" in spanish) == (True, True)
    assert ("Am o invitație" in romanian, "Set or reset your" in romanian) == (True, True)


def test_a_correction_that_would_break_a_page_is_not_compiled(own_folder):
    correct("de", "Line: %(line)s", "Linie: %(linie)s")
    with pytest.raises(InvalidInput, match="Nothing was compiled"):
        catalogues.compile_all()
    assert list(own_folder.rglob("*.mo")) == []
