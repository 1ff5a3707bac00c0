from pathlib import Path

from pytmva.methods.registry import METHODS
from pytmva.options import declarations
from pytmva.tmva.option_help import reference_page


def test_the_options_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "options.md"
    assert page.read_text("utf-8") == reference_page() + "\n", (
        "Run: python -m pytmva.tmva.option_help > docs/options.md"
    )


def test_no_method_gives_one_name_to_two_options():
    for method in METHODS.values():
        declared = [option.name for option in declarations(method.options)]
        names = [name.casefold() for name in (*declared, *method.options.without_effect)]
        assert len(set(names)) == len(names)
