from flopsheet.compare import missing
from flopsheet.compare.readers.methods import read_study
from flopsheet.compare.study import Study

READ = read_study("name,quality,cost\nA,1,10\nB,2,20\nC,3,30\n", "m.csv")


def edited_and_reloaded():
    study = missing.with_methods(Study(), READ)
    for methods, columns in (
        ("ABC", {"quality": [9, 2, 3], "cost": [10, 20, 30]}),
        ("ACD", {"quality": [9, 3, 4], "cost": [None, 30, 40], "memory": [None, 7, None]}),
    ):
        study = missing.with_edited_table(study, study.with_table(list(methods), columns))
    (_, without_methods), *_ = missing.reductions(study)
    return without_methods(study.with_limits("memory < 8"))


def test_edited_added_and_deleted_rows_apply_again_to_the_same_file():
    study = missing.with_methods(edited_and_reloaded(), READ)
    assert study.methods == ("A", "C", "D")
    assert study.columns == {"quality": (9, 3, 4), "cost": (None, 30, 40), "memory": (None, 7, None)}
    assert [str(limit) for limit in study.limits] == ["memory < 8"]


def test_edits_do_not_apply_to_another_file_or_a_second_upload():
    other = missing.with_methods(edited_and_reloaded(), READ.edit(source="other.csv"))
    twice = missing.with_methods(missing.with_methods(edited_and_reloaded(), READ), READ)
    assert other.columns == twice.columns == READ.columns
