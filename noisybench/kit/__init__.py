"""For plugin authors: the contract checks that the built-in parts get too."""

from noisybench.kit.checking import check
from noisybench.kit.findings import Finding, Report

__all__ = ["Finding", "Report", "check"]
