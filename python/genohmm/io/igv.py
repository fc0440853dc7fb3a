"""Session files, which open a set of tracks in the Integrative Genomics Viewer."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree import ElementTree

from genohmm.io.names import one_field

# An assembly is known by the length of one chromosome.
_ASSEMBLIES = {
    ("1", 247_249_719): "hg18",
    ("1", 249_250_621): "hg19",
    ("1", 248_956_422): "hg38",
    ("1", 197_195_432): "mm9",
    ("1", 195_471_971): "mm10",
    ("1", 195_154_279): "mm39",
}


def assembly_of(sizes: Mapping[str, int]) -> str | None:
    """The name of a human or mouse assembly."""
    keys = ((name.removeprefix("chr"), length) for name, length in sizes.items())
    return next(filter(None, map(_ASSEMBLIES.get, keys)), None)


def write_session(path: Path, tracks: Mapping[str, str], genome: str | None, locus: str) -> None:
    """`tracks` are names by path from the session's folder. Without a genome, IGV keeps its own."""
    session = ElementTree.Element("Session", {"genome": genome} if genome else {})
    session.attrib.update(locus=one_field(locus), version="8")
    resources = ElementTree.SubElement(session, "Resources")
    for file, name in tracks.items():
        ElementTree.SubElement(resources, "Resource", path=file, name=one_field(name))
    ElementTree.indent(session)
    ElementTree.ElementTree(session).write(path, encoding="UTF-8", xml_declaration=True)
