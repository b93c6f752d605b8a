"""For plugin authors: the contract checks that the built-in parts get too."""

import sys

from noisybench.authoring import checking, findings
from noisybench.authoring.checking import check
from noisybench.authoring.findings import Finding, Report

__all__ = ["Finding", "Report", "check"]

# Release 0.1 defined these names in submodules of this one.
sys.modules.update({f"{__name__}.checking": checking, f"{__name__}.findings": findings})
