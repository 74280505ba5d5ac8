import re
import shutil

from lect.cli.common import COMMON, CommonOptions
from lect.core.results import Facts
from lect.pretrained.embedding_cache import cache_file, cache_limit
from lect.pretrained.hub import cache_folder

_CONVERTED = re.compile(r".+-[0-9a-f]{32}")


def cache(*, clear: bool = False, common: CommonOptions = COMMON) -> None:
    """Show or clear what lect keeps of pretrained models' work.

    Args:
        clear: Delete the embeddings and the converted models. Both are made again when needed.
    """
    with common.run() as run:
        # The folder may be one of the user's, so only what lect wrote counts.
        database, converted = cache_file(), cache_folder("converted")
        embeddings = list(database.parent.glob(f"{database.name}*"))
        models = [path for path in converted.iterdir() if _CONVERTED.fullmatch(path.name)]
        sizes = {
            "embeddings_mb": sum(file.stat().st_size for file in embeddings) / 1e6,
            "converted_models_mb": sum(f.stat().st_size for m in models for f in m.rglob("*"))
            / 1e6,
        }
        for path in (*embeddings, *models) if clear else ():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        facts = {
            "folder": str(converted.parent),
            **sizes,
            "limit_mb": cache_limit() // 10**6,
        }
        run.show(Facts("Cleared the cache, which held:" if clear else "lect's cache.", facts))
