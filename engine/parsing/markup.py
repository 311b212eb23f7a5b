"""Parsers for untrusted XML and JSON."""

import io
from collections.abc import Collection, Iterator, Sequence
from xml.etree.ElementTree import Element, ParseError

import msgspec
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from engine.errors import BadInputError
from engine.json_depth import validate_json_depth

MAX_XML_DEPTH = 100


def iterate_xml_elements(data: bytes | str, tags: Collection[str]) -> Iterator[Element]:
    """Yield each element whose tag, without its namespace, is in `tags`, at its end tag.

    Each element is cleared when the next is requested, which limits memory use.
    """
    return (element for element, _ in iterate_xml_with_ancestors(data, tags))


def iterate_xml_with_ancestors(
    data: bytes | str, tags: Collection[str]
) -> Iterator[tuple[Element, Sequence[Element]]]:
    """Like `iterate_xml_elements`, with each element's ancestors, starting at the root."""
    source = io.BytesIO(data.lstrip()) if isinstance(data, bytes) else io.StringIO(data.lstrip())
    ancestors: list[Element] = []
    try:
        for event, element in iterparse(source, ("start", "end")):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                ancestors.append(element)
                if len(ancestors) > MAX_XML_DEPTH:
                    raise BadInputError(f"its XML is nested more than {MAX_XML_DEPTH} deep")
            elif ancestors.pop().tag in tags:
                yield element, ancestors
                element.clear()
    except DefusedXmlException as error:
        raise BadInputError("its XML declares entities, which Segue does not expand") from error
    except (ParseError, LookupError, ValueError) as error:
        raise BadInputError(f"its XML is damaged or cut short ({error})") from error


def parse_json[Schema](data: bytes | str, schema: type[Schema]) -> Schema:
    """Decode `data` as `schema`, ignoring fields that `schema` does not declare."""
    data = data.encode() if isinstance(data, str) else data
    validate_json_depth(data)
    try:
        return msgspec.json.decode(data, type=schema)
    except msgspec.ValidationError as error:
        raise BadInputError(f"its JSON has an unexpected shape ({error})") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadInputError(f"its JSON is damaged or cut short ({error})") from error
