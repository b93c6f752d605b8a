"""What each registered part says about itself. This imports the parts, and so torch."""

import logging
from typing import Any

from noisybench.contracts import Component, InputError, Method
from noisybench.registry.catalogue import Catalogue

logger = logging.getLogger(__name__)


def details(catalogue: Catalogue[Any]) -> list[dict[str, Any]]:
    listed = []
    for name, (offer, *_) in catalogue.offers().items():
        about: dict[str, Any] = {"name": name, "summary": offer.entry.summary, "plugin": offer.plugin}
        try:
            kind = catalogue.load(name)
            about |= {"groups": list(offer.entry.groups), "options": _options(kind)}
            if issubclass(kind, Method):
                about |= _method_details(catalogue.build(name).component)
        except InputError as error:
            logger.warning("%s", error)
            about["error"] = str(error)
        listed.append(about)
    return listed


def _options(kind: type[Component]) -> dict[str, Any]:
    """JSON Schema for each option: its type, bounds, default, description and search range."""
    options = kind.model_json_schema().get("properties", {})
    if issubclass(kind, Method) and not kind.uses_trainer:
        del options["lr_scale"]
    return {name: {key: value for key, value in schema.items() if key != "title"} for name, schema in options.items()}


def _method_details(method: Method) -> dict[str, Any]:
    return {
        "citation": method.citation,
        "faithfulness": method.faithfulness,
        "departures": list(method.departures),
        "needs": sorted(method.needs()),
        "input_kinds": list(method.input_kinds),
    }
