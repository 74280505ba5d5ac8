from pathlib import Path

from lect.authors.attribute import NONE_BELOW, SIZES, attribute_authors
from lect.cli.common import COMMON, CommonOptions, OptionalOutputPath, number_list
from lect.cli.options import TextColumn
from lect.io import write_table
from lect.io.columns.cells import comma_list


def authors(
    data: Path,
    /,
    *,
    text: TextColumn = "text",
    label: str = "author",
    output: OptionalOutputPath = None,
    report: Path | None = None,
    candidates: str | None = None,
    name: str | None = None,
    group: str | None = None,
    measure: str = "cosine",
    rule: str = "centroid",
    sizes: str = ",".join(map(str, SIZES)),
    none_below: float = NONE_BELOW,
    common: CommonOptions = COMMON,
) -> None:
    """Attribute texts to their authors by style.

    Args:
        data: A table, or a folder with a subfolder per author and the unknown texts beside them.
        label: The column of authors, blank where unknown.
        output: The table to write: the input, with predicted and its evidence added. A known
            text's verdict is reached as if its author were unknown.
        report: An HTML report to write, with the map of styles.
        candidates: Consider only these authors, as in Hamilton,Madison. All other texts count as
            unknown.
        name: The column that names the texts. By default, the first whose cells all differ.
        group: A column, such as the book, whose texts are left out together. By default a
            repeating book, work, title or source; or none.
        measure: The Delta that gives the verdict: cosine or burrows.
        rule: The distance to an author's centroid, or to their nearest text.
        sizes: The numbers of frequent words to use. The verdict averages over them.
        none_below: Answer 'none of these' where a text fits its nearest author worse than all but
            this share of that author's texts would. 0 always names an author.
    """
    with common.run([data], tables=[output], report=report) as run:
        result = attribute_authors(
            data,
            text,
            label,
            candidates=comma_list(candidates),
            name=name,
            group=group,
            measure=measure,
            rule=rule,
            sizes=number_list("--sizes", sizes),
            none_below=none_below,
            options=common.reading,
        )
        if output is not None:
            write_table(result.main_table(), output, result.table)
        run.report(result, report)
        run.show(result)
