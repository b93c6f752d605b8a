from pathlib import Path

import noisybench


def test_the_command_the_package_and_the_citation_give_one_version(cli):
    ran = cli("--version")
    assert (ran.exit_code, ran.stdout) == (0, f"noisybench {noisybench.__version__}\n")
    assert f"\nversion: {noisybench.__version__}\n" in (Path(__file__).parents[2] / "CITATION.cff").read_text()
