import ast

import pytest

from importweight.source.top_level import first_effect

ONLY_NAMES = [
    '"""A docstring."""',
    "import a\nfrom b import *",
    "@register\ndef f():\n    seed(0)",
    "class A(Base):\n    size: int = 3\n    def f(self):\n        self.x = 1",
    "a = b = load()\nc, (d, *e) = a\nf: int",
    "__all__ = ['a']\n__all__ += ['b']",
    "a = 1\ndel a\npass\nassert a\nprint('ready')",
    "try:\n    import a\nexcept ImportError:\n    a = None\nelse:\n    b = 1\nfinally:\n    c = 1",
    "if a:\n    b = 1\nelif c:\n    b = 2",
    "if __name__ == '__main__':\n    main()",
    "if typing.TYPE_CHECKING:\n    reveal()",
]
EFFECT_ON_LAST_LINE = [
    "np.random.seed(0)",
    "import a\nImageFile.LOAD_TRUNCATED_IMAGES = True",
    "os.environ['A'] = '1'",
    "a = b.c = 1",
    "a, b[0] = 1, 2",
    "a.b: int = 1",
    "del a.b",
    "from sys import path\npath += ['lib']",
    "path = []\npath = sys.path\npath += ['lib']",
    "log.print('ready')",
    "for each in plugins: load(each)",
    "with lock: a = 1",
    "class A:\n    signal.signal(1, f)",
    "if a:\n    b = 1\nelse:\n    setup()",
    "try:\n    import a\nexcept ImportError:\n    setup()",
    "if __name__ == '__main__':\n    main()\nelse:\n    setup()",
    "if __name__ != '__mp_main__':\n    setup()",
]


@pytest.mark.parametrize("text", ONLY_NAMES)
def test_a_module_that_only_binds_names_has_no_effect(text):
    assert first_effect(ast.parse(text)) is None


@pytest.mark.parametrize("text", EFFECT_ON_LAST_LINE)
def test_any_other_statement_is_an_effect(text):
    assert first_effect(ast.parse(text)).lineno == len(text.splitlines())


def test_the_first_of_several_is_named():
    assert first_effect(ast.parse("a = 1\nif a:\n    one()\ntwo()")).lineno == 3
