"""Yoshikoder's XML, which early Lexicoder also wrote: a cnode is a category, a pnode an entry."""

from xml.parsers import expat

from lect.io.dictionaries.entries import Category, DictionaryEntry, Lexicon


def read_yoshikoder(text: str, lexicon: Lexicon) -> None:
    parser = expat.ParserCreate()
    # Element name, enclosing categories, attributes and line, in the file's order.
    nodes: list[tuple[str, int, dict[str, str], int]] = []
    depth = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        if tag in ("cnode", "pnode"):
            nodes.append((tag, depth, attributes, parser.CurrentLineNumber))
        depth += tag == "cnode"

    def end(tag: str) -> None:
        nonlocal depth
        depth -= tag == "cnode"

    def refuse(*_: object) -> None:
        raise lexicon.fault(parser.CurrentLineNumber, "declares an XML entity. Remove it.")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.EntityDeclHandler = refuse
    blank_lines = text[: len(text) - len(text.lstrip())].count("\n")
    try:
        parser.Parse(text.lstrip(), True)
    except expat.ExpatError as error:
        problem = f"is not valid XML: {expat.ErrorString(error.code)}. Correct it."
        raise lexicon.fault(error.lineno + blank_lines, problem) from error

    # Yoshikoder wraps everything in one node, which is the dictionary's title.
    outer = [(tag, level) for tag, level, _, _ in nodes if level < 2]
    titled = len(outer) > 1 and set(outer[1:]) == {("cnode", 1)}
    category: Category = ()
    for tag, level, attributes, line in nodes[titled:]:
        parent, name = category[: level - titled], attributes.get("name", "")
        if tag == "cnode":
            category = lexicon.add_category(parent, name, line + blank_lines)
        elif parent:
            lexicon.add(DictionaryEntry(name, parent), line + blank_lines)
        else:
            raise lexicon.fault(line + blank_lines, "has a pnode outside any cnode. Move it.")
