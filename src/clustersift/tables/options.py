"""The options that override each guess made while reading."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass

from clustersift.engine.parameters import check_choice, check_whole
from clustersift.errors import InputError

FORMATS = ("text", "excel", "parquet", "json", "stata", "spss", "arff", "npy", "npz", "mtx", "h5ad")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. None means that the file itself decides."""

    format: str | None = None  # one of FORMATS
    sheet: str | int | None = None  # a name, or a number from 1
    layer: str | None = None  # of an AnnData file, or an entry of its `obsm`
    separator: str | None = None  # one character, or tab, space, comma, semicolon
    encoding: str | None = None
    decimal: str | None = None  # "." or ","
    day_first: bool | None = None
    skip_rows: int | None = None  # rows above the header
    header_rows: int | None = None  # 0 if the columns have no names
    footer_rows: int | None = None  # rows below the table
    missing: Sequence[str | float] = ()  # further words or numbers that mean "missing"
    guess_codes: bool = True  # look for codes such as -999
    transpose: bool = False
    lazy: bool = False  # Parquet as a Dask frame

    def __post_init__(self) -> None:
        check_choice("format", self.format, [*FORMATS, None])
        check_choice("decimal", self.decimal, [".", ",", None])
        check_choice("day_first", self.day_first, [True, False, None])
        for name in ("skip_rows", "header_rows", "footer_rows"):
            check_whole(name, getattr(self, name), 0, also=[None])
        missing = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        object.__setattr__(self, "missing", tuple(str(word) for word in missing or ()))
        if self.separator is not None:
            object.__setattr__(self, "separator", _one_character(self.separator))
        if self.encoding is not None:
            _check_encoding(self.encoding)


def _one_character(separator: str) -> str:
    character = _SEPARATOR_NAMES.get(separator, separator)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise InputError(
            "The separator must be one ASCII character other than a quote, or tab, space, comma "
            f"or semicolon; got {separator!r}."
        )
    return character


def _check_encoding(encoding: str) -> None:
    try:
        "".encode(codecs.lookup(encoding).name)
    except LookupError:
        raise InputError(
            f"{encoding!r} is not a text encoding. Usual ones are utf-8, utf-16 and cp1252."
        ) from None
