import shutil

from lect.cli.common import COMMON, CommonOptions
from lect.core.results import Facts
from lect.pretrained.embedding_cache import cache_file, cache_limit
from lect.pretrained.hub import cache_folder


def cache(*, clear: bool = False, common: CommonOptions = COMMON) -> None:
    """Show or clear what lect keeps of pretrained models' work.

    Args:
        clear: Delete the embeddings and the converted models. Both are made again when needed.
    """
    with common.run() as run:
        folders = {
            "embeddings_mb": cache_file().parent,
            "converted_models_mb": cache_folder("converted"),
        }
        sizes = {
            name: sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6
            for name, folder in folders.items()
        }
        for folder in folders.values() if clear else ():
            shutil.rmtree(folder)
        facts = {
            "folder": str(folders["embeddings_mb"].parent),
            **sizes,
            "limit_mb": cache_limit() // 10**6,
        }
        run.show(Facts("Cleared the cache, which held:" if clear else "lect's cache.", facts))
