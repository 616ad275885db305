"""Runs the sessions of docs/python.md, and compares their output with the page's, but for the numbers."""

import doctest
import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "python.md"


class ShapeChecker(doctest.OutputChecker):
    def check_output(self, want, got, optionflags):
        shown, printed = (re.sub(r"-?\d+(\.\d+)?", "0", each) for each in (want, got))
        return super().check_output(shown, printed, optionflags)


def test_the_page_prints_what_it_shows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", PAGE.read_text(), re.DOTALL))
    examples = doctest.DocTestParser().get_doctest(sessions, {}, PAGE.name, str(PAGE), 0)
    result = doctest.DocTestRunner(checker=ShapeChecker()).run(examples)
    assert result.attempted > 0
    assert result.failed == 0
