"""A site's expectation tests the rows that its author meant, and a sign-off covers only what was seen."""

import pytest

import corehours
from corehours.core.errors import CorehoursError
from tests.helpers import HTCONDOR, MONDAY, job
from tests.reconciliation.suite_files import JOBS, TUESDAY, checked, expect, few_cores, own, site

pytestmark = pytest.mark.slow


def compared(column, operator, value):
    return {
        "type": "comparison",
        "column": {"name": column},
        "operator": operator,
        "parameter": value,
    }


@pytest.mark.parametrize(
    ("expectation", "cause"),
    [
        (few_cores(row_condition='col("owner")=="bob" | col("owner")=="alice"', condition_parser="great_expectations"), "only one comparison"),
        (few_cores(row_condition='col("cores")=="8"', condition_parser="great_expectations"), "without quotes"),
        (few_cores(row_condition="role == 'job' & gracc_skip == None"), "isnull"),
        (few_cores(row_condition=compared("job_id", "==", 4.0)), "in quotes"),
        (few_cores(row_condition=compared("day", "==", "2 March")), "Write a day"),
        (expect("column_values_to_not_be_in_set", column="cores", value_set=["8"]), "without quotes"),
    ],
)  # fmt: skip
def test_a_comparison_that_could_never_match_is_an_error(expectation, cause):
    site(expectation, table="jobs")
    with pytest.raises(CorehoursError, match=cause):
        checked()


def test_days_are_named_as_text_and_nulls_stop_no_pair_of_columns():
    site(
        few_cores({"measure": "holiday"}, row_condition=compared("day", "NOT_IN", [str(MONDAY)])),
        few_cores(
            {"measure": "since"}, row_condition=f"day >= '{TUESDAY}' and gracc_skip.isnull()"
        ),
        expect("column_values_to_not_be_in_set", column="day", value_set=[str(MONDAY)]),
        expect("column_pair_values_to_be_equal", column_A="cores", column_B="exit_signal"),
        table="jobs",
    )
    failed = [[check.measure for check in own(day)] for day in checked(last=TUESDAY)]
    assert failed == [["day", "cores,exit_signal"], ["holiday", "since", "cores,exit_signal"]]


def test_a_sign_off_covers_neither_another_expectation_nor_another_figure():
    def sum_below(limit):
        return expect("column_sum_to_be_between", column="cores", max_value=limit)

    def is_accepted(*expectations):
        site(*expectations, table="jobs", counts_as="drift")
        return bool(checked()[0].accepted)

    assert not is_accepted(sum_below(5))
    corehours.accept(day=MONDAY, reason="known")
    warning = expect(
        "column_values_to_be_between",
        {"table": "days", "counts_as": "warning"},
        column="hours_left",
        min_value=1,
    )
    assert is_accepted(sum_below(5), warning)
    assert not is_accepted(few_cores())
    HTCONDOR.write([*JOBS, job(77, fate="never started", start=0, wall=0, cores=64)])
    assert not is_accepted(sum_below(5))


def test_conditions_and_patterns_go_on_matching_someone_who_is_forgotten():
    site(
        few_cores(row_condition="owner == 'alice'"),
        expect("column_values_to_not_match_regex", column="owner", regex="^alice$"),
        table="jobs",
    )
    assert len(own(checked()[0])) == 2
    corehours.forget(owner="alice", yes=True)
    assert [check.job_ids for check in own(checked()[0])] == [["4.0"]] * 2
