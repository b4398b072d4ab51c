"""Finds a workbook's formulas that have never been worked out, which its reader takes for empty cells."""

import io
import posixpath
import re
import zipfile
from xml.etree import ElementTree

# A formula whose result is empty text has the type "str".
_UNWORKED = re.compile(rb'<c (?![^>]*t="str")[^>]*?r="(\w+)"[^>]*><f\b(?:[^>]*/>|[^<]*</f>)(?:<v ?/>|<v></v>)?</c>')


def unworked_formula(content: bytes, title: str) -> str | None:
    """The first such cell of this sheet, as in B2. Only scripts write them, and only in the format .xlsx."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
            links = {
                link.get("Id"): link for link in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
            }
            (link,) = (v for s in sheets if s.get("name") == title for k, v in s.items() if k.endswith("}id"))
            found = _UNWORKED.search(archive.read(posixpath.join("/xl", links[link].attrib["Target"]).lstrip("/")))
    except zipfile.BadZipFile, KeyError, ValueError:
        return None
    return found[1].decode() if found else None
