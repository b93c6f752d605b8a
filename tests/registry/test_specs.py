import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisybench.contracts import InputError
from noisybench.registry.catalogue import BACKBONES, METHODS
from noisybench.registry.specs import Spec, expand, parse, split_outside_brackets


def test_commas_split_only_outside_brackets():
    assert split_outside_brackets("a[x=1,y='],'], b ,it's.csv") == ["a[x=1,y='],']", "b", "it's.csv"]


def test_a_sweep_is_the_product_of_its_options():
    assert list(map(str, expand("m[a=1|2, b = x | 'y|z']"))) == [
        "m[a=1,b=x]",
        'm[a=1,b="y|z"]',
        "m[a=2,b=x]",
        'm[a=2,b="y|z"]',
    ]


def test_a_path_may_hold_brackets():
    assert parse("data [2]/a[1].csv[text=x]") == Spec("data [2]/a[1].csv", {"text": "x"})


@given(st.text(alphabet="ab ,|[]='\\:", max_size=8))
def test_any_value_survives_being_written_and_read(value):
    assert parse(str(Spec("m", {"key": value, "z": "1"}))) == Spec("m", {"key": value, "z": "1"})


def test_a_label_ignores_spelling_order_and_defaults():
    spellings = ["ilaco[alpha=0.30,rank=false]", "ilaco[ rank=False, beta=5e-2, alpha=.3 ]", "ilaco[rank=0,alpha=0.3,]"]
    assert {METHODS.build(spec).label for spec in spellings} == {"ilaco[alpha=0.3,rank=false]"}
    assert METHODS.build("tlcm[regulator-cap=none]").label == "tlcm"


def test_groups_stand_for_their_members():
    assert {"ilaco", "gce"} <= {spec.name for spec in METHODS.expand(["ilaco-paper"])}
    assert [spec.name for spec in METHODS.expand(["all"])] == list(METHODS.offers())


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ilcao", "Did you mean 'ilaco'"),
        ("ILACO", "Did you mean 'ilaco'"),
        ("ilaco[alhpa=1]", "Did you mean 'alpha'"),
        ("ilaco[alpha=7]", "less than or equal to 1"),
        ("ilaco[alpha=nan]", "alpha='nan'"),
        ("ilaco[alpha]", "not key=value"),
        ("ilaco[alpha=1", "brackets"),
        ("ilaco[alpha=1,alpha=0]", "given twice"),
        ("tlcm[loss=mse]", "'bce' or 'asl'"),
    ],
)
def test_bad_specs_are_refused_with_the_cause(spec, message):
    with pytest.raises(InputError, match=message):
        METHODS.build(spec)


def test_a_backbones_options_change_its_recipe():
    recipe = BACKBONES.build("mlp[learning_rate=0.1,patience=3,averaging=swa]").component.recipe()
    assert (recipe.learning_rate, recipe.patience, recipe.averaging, recipe.batch_size) == (0.1, 3, "swa", 128)
