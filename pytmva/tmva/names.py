"""The names that users' labels and titles take as branches and in files."""

from collections.abc import Iterable

from pytmva.errors import OptionError, warn

_BRANCH_SAFE = str.maketrans(
    {
        "+": "_P_",
        "-": "_M_",
        "*": "_T_",
        "/": "_D_",
        " ": "",
        **dict.fromkeys("()[]$<>=&|!?^%", "_"),
    }
)
_LONGEST_NAME = 110  # bytes: a job's name, a title and the suffixes must fit a file name's 255


def branch_name(label: str) -> str:
    """Return the name of a variable's branch in TMVA: `a*b/c` becomes `a_T_b_D_c`."""
    return label.replace("::", "_").translate(_BRANCH_SAFE)


def title_branch_name(title: str) -> str:
    """Return a method's title, less the brackets that would make its branch an array."""
    return title.replace("[", "_").replace("]", "_")


def distinct(names: Iterable[str]) -> list[str]:
    """Number the branch names that repeat an earlier one, and warn of it."""
    result = list(names)
    for place, name in enumerate(result):
        if name in result[:place]:
            number = 2
            while f"{name}_{number}" in result:
                number += 1
            result[place] = f"{name}_{number}"
            warn(f"Two output branches would be named {name!r}; the later is {result[place]!r}.")
    return result


def checked_file_part(name: object, role: str) -> str:
    """Return a job's name or a method's title as text, if it can be part of a file's name."""
    text = str(name)
    if "/" in text or "\\" in text or not text.isprintable() or len(text.encode()) > _LONGEST_NAME:
        raise OptionError(
            f"The {role} {text!r} goes into the names of weight files, so it must be at most "
            f"{_LONGEST_NAME} bytes of printable characters other than / and \\."
        )
    return text
