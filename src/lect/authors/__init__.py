"""Authorship by the rates of frequent words."""

from lect.authors.attribute import attribute_authors
from lect.authors.result import NONE_OF_THESE, Attribution

__all__ = ["NONE_OF_THESE", "Attribution", "attribute_authors"]
