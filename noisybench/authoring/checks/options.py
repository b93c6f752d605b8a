"""What the options of any part must satisfy."""

from noisybench.authoring.exam import Breach, Exam
from noisybench.contracts import Component, InputError, Method
from noisybench.registry.catalogue import validated


def check_search_ranges(part: Component, exam: Exam) -> None:
    kind = type(part)
    with exam.check("accepts the values that tuning would try", "Narrow `search`, or widen the option's bounds."):
        for name, field in kind.model_fields.items():
            if name == "lr_scale" and isinstance(part, Method) and not part.uses_trainer:
                continue
            search = field.json_schema_extra.get("search") if isinstance(field.json_schema_extra, dict) else None
            if not isinstance(search, dict):
                continue
            tried = search.get("choices", [search.get("low"), search.get("high")])
            for value in tried if isinstance(tried, list) else ():
                try:
                    validated(kind, part.model_dump(exclude_unset=True) | {name: value}, kind.__name__)
                except InputError as error:
                    raise Breach(str(error), place=exam.code.of_definition([name])) from None
