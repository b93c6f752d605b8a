"""What every registered method must do: the checks of `noisybench plugin check`."""

from pathlib import Path

import pytest

from noisybench.toolkit.token_backbones import TokenMethod
from tests.contract import ALL_METHODS, report_on, runnable


@pytest.mark.parametrize("spec", ALL_METHODS)
def test_a_method_keeps_the_contract_and_needs_no_advice(spec):
    method = runnable(spec)
    if isinstance(method, TokenMethod):
        method = method.model_copy(update={"embedding": 16, "hidden": 16})
    if spec == "crossfit":
        method = method.model_copy(update={"rounds": 2})
    report = report_on(method)
    assert {finding.verdict for finding in report.findings} == {"ok"}, str(report)


def test_the_reference_page_is_what_the_classes_say(cli):
    page = Path(__file__).parents[2] / "docs/method-reference.md"
    assert page.read_text(encoding="utf-8") == cli("list", "methods", "--markdown").stdout, "run `make docs`"


def test_details_in_the_terminal(cli):
    shown = cli("list", "methods", "--details").stdout
    assert max(map(len, shown.splitlines())) <= 80
    words = " ".join(shown.split())
    for text in (
        "NAACL 2024",
        "Needs single-label regulators, trusted rows",
        "alpha=0.7",
        "reconstructed without a source",
    ):
        assert text in words
