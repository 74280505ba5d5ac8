"""What the workbench's forms and buttons ask for. Asking twice does what asking once does."""

from collections.abc import Callable, Mapping
from typing import Any

from lect.core.errors import LectError, check_choice
from lect.core.messages import muted
from lect.io.codebook import ANY_OF, ONE_OF, read_codebook
from lect.web.api import Body, checked_text
from lect.web.workbench.files import Files
from lect.web.workbench.forms import READING, Option, checked_values
from lect.workflows.project import coding
from lect.workflows.project.steps import STEPS
from lect.workflows.project.study import Study

_NAME, _LARGEST_CODEBOOK = 2000, 5 << 20
_FEWEST_SAMPLED = 20


class Actions:
    def __init__(self, study: Study, options: Mapping[str, Mapping[str, Option]], files: Files):
        self.study, self.project, self.options, self.files = study, study.project, options, files

    def routes(self) -> dict[str, Callable[[Body], Any]]:
        return {
            name.replace("_", "-"): getattr(self, name)
            for name in vars(Actions)
            if name[0] != "_" and name != "routes"
        }

    def uploaded(self, body: Body) -> Any:
        added = self.files.finish(body.text("drop", 40))
        if added and body.get("as_corpus", bool, False) and not self.project.settings["corpus"]:
            self.study.choose_corpus(added[0])
        return {"added": added}

    def examples(self, body: Body) -> None:
        self.study.add_examples()

    def corpus(self, body: Body) -> None:
        self.study.choose_corpus(body.text("file", _NAME))
        if text := body.text("text", _NAME, ""):
            self.project.update(text=text)

    def reading(self, body: Body) -> None:
        """Options that the form lacks stay as they were."""
        file = self.project.readable(body.text("file", _NAME))
        sent = [name for name in READING if name in body.fields]
        kept = {name: value for name, value in self.study.reading(file).items() if name not in sent}
        values = kept | checked_values(self.options["words"], sent, body.fields)
        self.project.update(reading=self.project.settings["reading"] | {file: values})
        self.study.retry(file)

    def delete_file(self, body: Body) -> None:
        self.study.delete_file(body.text("file", _NAME))

    def codebook(self, body: Body) -> None:
        rows = [Body(row) for row in body.get("rows", list)]
        cells = [{name: row.text(name, 20_000) for name in row.fields} for row in rows]
        coding.save_codebook(self.project, cells)
        self.project.update(label_column=None)

    def codebook_from(self, body: Body) -> Any:
        """Rows for the editor, which stores nothing until the user saves."""
        if column := body.text("column", _NAME, ""):
            found = self._column(column)
            kind = ANY_OF if found["is_multilabel"] else ONE_OF
            labels = ({"variable": column, "label": label} for label in found["labels"])
            return {"rows": [{"variable": column, "kind": kind}, *labels]}
        path = self.project.path(self.project.readable(body.text("file", _NAME)))
        if path.is_dir() or path.stat().st_size > _LARGEST_CODEBOOK:
            raise LectError("A codebook is a table of under 5 MB, with a row for each label.")
        with muted():
            return {"rows": coding.codebook_rows(read_codebook(path))}

    def _column(self, name: str) -> Any:
        found, _ = self.study.preview(self.study.corpus()[0])
        columns = {row["column"]: row for row in found["columns"]} if found else {}
        check_choice("column", name, columns)
        return columns[name]

    def label_column(self, body: Body) -> None:
        if column := body.text("column", _NAME, ""):
            self._column(column)
        self.project.update(label_column=column or None)

    def variable(self, body: Body) -> None:
        check_choice("variable", name := body.text("variable", _NAME), self.study.variables())
        self.project.update(variable=checked_text("variable", name, _NAME))

    def round(self, body: Body) -> None:
        size = body.integer("random_sample", _FEWEST_SAMPLED, 10_000_000)
        self.study.start_round(size, body.integer("overlap", 0, 100, 0) / 100)

    def new_round(self, body: Body) -> None:
        self.study.set_round_aside()

    def bring_back(self, body: Body) -> None:
        self.study.bring_back(body.text("name", _NAME))

    def run(self, body: Body) -> Any:
        check_choice("step", name := body.text("step", _NAME), STEPS)
        step = STEPS[name]
        values = checked_values(
            self.options[name], step.main_fields + step.more_fields, body.fields
        )
        files = {n: file for n in ("model", "data") if (file := body.text(n, _NAME, ""))}
        return {"key": self.study.run(name, files | values)}

    def run_again(self, body: Body) -> None:
        self.study.run_again(body.text("key", _NAME))

    def cancel(self, body: Body) -> None:
        self.study.cancel(body.text("key", _NAME))

    def delete_result(self, body: Body) -> None:
        self.study.delete_result(body.text("key", _NAME))
