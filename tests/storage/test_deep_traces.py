"""A trace of deeply nested imports is read up to a limit, and refused past it."""

from unittest.mock import Mock

import msgspec
import pytest
from msgspec.structs import replace
from support.projects import GUARD

from importweight.graph.packages import chain_to, find_packages
from importweight.graph.projection import Question
from importweight.model.errors import UsageError
from importweight.model.trace import INTERPRETER, Module
from importweight.review import naming
from importweight.review.diff import compare
from importweight.storage.traces import DEEPEST_IMPORT, decode_trace


@pytest.fixture
def trace(project):
    return project.write(train="import json" + GUARD).measure()


def with_chain(trace, depth):
    modules, parent = list(trace.modules), INTERPRETER
    for level in range(depth):
        modules.append(Module(f"level{level}", parent, 1, trace.worker.zero()))
        parent = len(modules) - 1
    return replace(trace, modules=tuple(modules))


def test_the_limit_is_on_depth_and_not_on_the_number_of_modules(trace):
    wide = with_chain(with_chain(trace, DEEPEST_IMPORT), DEEPEST_IMPORT)
    assert decode_trace(msgspec.json.encode(wide), "t.json").modules == wide.modules
    deep = with_chain(trace, DEEPEST_IMPORT + 1)
    with pytest.raises(UsageError, match=r"t\.json has imports nested more than 10,000 deep"):
        decode_trace(msgspec.json.encode(deep), "t.json")


def test_the_chains_of_a_deep_trace_share_their_links(trace):
    deep = with_chain(trace, 500)
    chains = {package.name: package.chain for package in find_packages(deep, "private")}
    assert chains["level499"] == chain_to(deep, len(deep.modules) - 1)
    assert [link.module for link in chains["json"]] == ["json"]
    assert len({id(link) for chain in chains.values() for link in chain}) <= len(deep.modules)


def test_a_diff_shortens_each_path_once_however_many_chains_name_it(trace, monkeypatch):
    deep = with_chain(trace, 300)
    named = tuple(replace(each, file=f"/lib/{each.name}.py") for each in deep.modules)
    shorten = Mock(wraps=naming.short_path_of)
    monkeypatch.setattr(naming, "short_path_of", shorten)
    diff = compare(trace, replace(deep, modules=named), Question())
    assert len(diff.gained) == 300
    assert 0 < shorten.call_count <= len(named)
