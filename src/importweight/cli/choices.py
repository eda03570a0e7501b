"""The values of the options that take one of a few words."""

from enum import StrEnum


class Format(StrEnum):
    text = "text"
    json = "json"
    markdown = "markdown"


class MetricChoice(StrEnum):
    private = "private"
    commit = "commit"
