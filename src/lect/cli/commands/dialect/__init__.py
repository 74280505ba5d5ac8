from cyclopts import App

from lect.cli.commands.dialect import models, outputs

app = App(name="dialect", help="Map dialects and locate speakers.")
_COMMANDS = {
    "train": models.train,
    "test": models.test,
    "predict": models.predict,
    "explain": models.explain,
    "questions": models.rank,
    "map": outputs.draw,
    "atlas": outputs.atlas,
    "areas": outputs.area_shares,
    "regions": outputs.dialect_regions,
    "distances": outputs.distances,
    "publish": outputs.publish,
}
for position, (name, command) in enumerate(_COMMANDS.items()):
    app.command(command, name=name, sort_key=position)  # type: ignore[call-overload]
