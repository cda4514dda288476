from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pryless.errors import Refusal
from pryless.readers import Reading, Source
from pryless.store import Store, history, layout, upkeep
from pryless.store.importing import import_sources
from pryless.store.times import day_of

HEADER = "time,user,patient"


def new_store(folder):
    store = Store(folder / "a [new] workspace's")
    store.create()
    return store


@pytest.fixture
def store(tmp_path):
    return new_store(tmp_path)


def add(store, *files, kind="accesses", as_of=None):
    sources = [Source.of_bytes(f"{n}.csv", f"{text}\n".encode()) for n, text in enumerate(files)]
    return import_sources(store, sources, Reading(kind), as_of and day_of(as_of))


def times(store):
    return history.accesses(store)["time"].to_list()


rows = st.lists(st.tuples(st.sampled_from(["01 10", "01 11", "09 10"]), st.sampled_from(["7", "007"])), max_size=8)


@given(st.lists(rows, min_size=1, max_size=3), st.booleans(), st.sampled_from([2, 1000]))
def test_each_row_is_stored_as_often_as_any_one_file_had_it(tmp_path_factory, files, together, file_rows):
    store, expected = new_store(tmp_path_factory.mktemp("store")), Counter()
    texts = ["\n".join([HEADER, *(f"2020-01-{when}:00,{user},NA" for when, user in file)]) for file in files]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(layout, "FILE_ROWS", file_rows)
        added = add(store, *texts).added if together else sum(add(store, text).added for text in texts)
        assert add(store, *texts).added == 0
    for file in files:
        expected |= Counter(file)
    stored = store.query("SELECT strftime(epoch_ms(time_ms), '%d %H'), user, access FROM accesses")
    assert Counter(stored.drop("access").rows()) == expected
    assert added == stored["access"].n_unique() == expected.total()


def test_the_stays_dates_are_not_part_of_an_access_but_its_event_id_is(store):
    add(store, f"{HEADER},admitted,event\n2020-01-01 10:00,u,p,2019-01-01,1")
    assert add(store, f"{HEADER},admitted,event\n2020-01-01 10:00,u,p,2020-02-02,1").added == 0
    assert add(store, f"{HEADER},admitted,event\n2020-01-01 10:00,u,p,2019-01-01,2").added == 1


def test_a_refused_file_undoes_the_whole_import(store):
    with pytest.raises(Refusal, match="patient"):
        add(store, f"{HEADER}\n2020-01-01,u,p", "time,user\n2020-01-01,u")
    assert (store.version, times(store)) == (0, [])


def test_imports_at_once_add_nothing_twice(store):
    text = "\n".join([HEADER, *(f"2020-01-01 10:00,{user},p" for user in range(50))])
    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(lambda _: add(Store(store.path), text).added, range(4))) == [0, 0, 0, 50]


def test_every_row_is_accounted_for_once(store):
    text = f"{HEADER}\n2020-01-01,u,p\n2020-01-02,u,p\nnever,u,p\n2020-01-01,u,\n2020-01-01,,p"
    first, again = add(store, text), add(store, text)
    assert (first.added, first.set_aside, first.no_patient, first.no_user, again.duplicates) == (2, 1, 1, 1, 2)
    assert pl.read_csv(first.set_aside_file.read_bytes()).select("row", "content").rows() == [(4, "never,u,p")]
    assert (store.query("SELECT * FROM set_aside").height, store.note("no_patient")) == (1, 1)


def test_times_with_and_without_offsets_mix_only_once_there_is_a_zone(store):
    add(store, f"{HEADER}\n2020-07-01 10:00,u,p")
    assert times(store) == ["2020-07-01T10:00:00"]
    with pytest.raises(Refusal, match="--timezone"):
        add(store, f"{HEADER}\n2020-07-01T09:00Z,u,p")
    upkeep.set_timezone(store, "Europe/London")
    assert add(store, f"{HEADER}\n2020-07-01T09:00Z,u,p").added == 0
    assert times(store) == ["2020-07-01T10:00:00+01:00"]


def test_a_change_of_zone_keeps_wall_clocks_and_instants_and_a_reimport_adds_nothing(store):
    # The hour that London skipped, the hour after it, the hour that it repeated, and an instant.
    text = f"{HEADER}\n2020-03-29 01:30,u,p\n2020-03-29 02:30,u,p\n2020-10-25 01:30,u,p\n2020-12-01T02:00:00.250Z,u,p"
    upkeep.set_timezone(store, "Europe/London")
    assert add(store, text).added == 4
    assert times(store)[:3] == ["2020-03-29T01:30:00+00:00", "2020-03-29T02:30:00+01:00", "2020-10-25T01:30:00+01:00"]
    upkeep.set_timezone(store, "America/St_Johns")
    assert add(store, text).added == 0
    assert times(store)[::3] == ["2020-03-29T01:30:00-02:30", "2020-11-30T22:30:00.250-03:30"]
    assert store.query("SELECT day, hour FROM accesses ORDER BY time_ms").row(-1) == (day_of(date(2020, 11, 30)), 22)


def test_compaction_keeps_every_access_and_spares_files_being_read(store):
    for user in range(9):
        add(store, f"{HEADER}\n2020-01-0{user + 1},{user},p")
    before = history.accesses(store, stored=True)
    with store.engine() as reader:
        assert upkeep.compact(store) == 9
        assert reader.frame("SELECT * FROM accesses").height == 9
    assert history.accesses(store, stored=True).equals(before)
    assert len(list((store.path / "data").iterdir())) == 1


def held(store, day, *columns, table="staff"):
    sql = f"SELECT {', '.join(columns)} FROM {table} WHERE $day BETWEEN from_day AND to_day ORDER BY ALL"
    return store.query(sql, day=day_of(date.fromisoformat(day))).rows()


def test_a_later_staff_file_holds_from_the_end_of_the_log(store):
    add(store, "user,department\nu,Wrong", kind="staff")
    add(store, "user,department\nu,Ward 1\nv,Ward 1", kind="staff")
    add(store, f"{HEADER}\n2020-01-31,u,p")
    assert add(store, "user,department,surname,left\nu,Ward 2,Example,2020-01-15", kind="staff").added == 1
    assert held(store, "2020-01-31", "user", "department") == [("u", "Ward 1"), ("v", "Ward 1")]
    assert held(store, "2020-02-01", "user", "department") == [("u", "Ward 2"), ("v", "Ward 1")]
    assert held(store, "2020-01-20", "surname", "left_day")[0] == ("Example", day_of(date(2020, 1, 15)))

    add(store, "user,role\nu,Nurse", kind="staff")
    assert held(store, "2021-01-01", "department", "role", "left_day")[1] == (
        "Ward 2",
        "Nurse",
        day_of(date(2020, 1, 15)),
    )
    add(store, "user,department\nu,Ward 3", kind="staff", as_of=date(2020, 1, 10))
    assert [held(store, day, "user", "department")[0][1] for day in ("2020-01-09", "2022-01-01")] == [
        "Ward 1",
        "Ward 3",
    ]


def test_posts_in_one_file_follow_their_start_dates(store):
    text = (
        "user,department,started,left\nu,Ward 1,2010-01-01,2019-12-31\nu,Ward 2,2020-01-01,\nu,Ward 2,2020-01-01,\n"
        "v,Ward 1,2010-01-01,\nv,Bank,2019-01-01,2019-06-01"
    )
    add(store, f"{HEADER}\n2020-06-01,u,p")
    assert [add(store, text, kind="staff").added for _ in range(2)] == [2, 0]
    assert held(store, "2015-01-01", "user", "department") == [("u", "Ward 1"), ("v", "Ward 1")]
    # Leaving a second job is neither leaving the hospital nor the first job.
    assert held(store, "2020-01-01", "user", "department", "left_day") == [("u", "Ward 2", None), ("v", "Ward 1", None)]


def test_names_and_addresses_match_across_case_accents_and_spacing(store):
    text = "patient,surname,address,postcode\na,O'Néill,12 High Street,z1 2ab\n"
    text += "b,ONEILL, 12  HIGH ST.,Z12AB\nc,,14 High St,"
    add(store, text, kind="patients")
    a, b, c = held(
        store, "2020-01-01", "patient", "surname_key", "address_key", "postcode_key", "street_key", table="patients"
    )
    assert a[1:] == b[1:]
    assert (c[1], c[2] == a[2], c[4] == a[4]) == (None, False, True)


def test_an_encounter_is_updated_when_it_ends_and_never_doubled(store):
    header = "patient,start,end,department"
    add(
        store,
        f"{header}\np,2020-01-01 10:00,,Ward 1\np,2020-01-01 10:00,,Ward 1\nq,2020-05-01,,Ward 1",
        kind="encounters",
    )
    assert add(store, f"{header}\np,2020-01-01 10:00,2020-01-03 09:00,WARD 1", kind="encounters").added == 1
    assert add(store, f"{header}\np,2020-01-01 10:00,,Ward 1", kind="encounters").added == 0
    assert store.query("SELECT patient, end_day - start_day FROM encounters ORDER BY 1").rows() == [
        ("p", 2),
        ("q", None),
    ]


def test_a_visit_may_end_on_the_bare_date_of_its_start(store):
    add(store, "patient,start,end\n1,1970-01-05 09:00,1970-01-05\n2,1970-01-05 09:00,1970-01-04", kind="encounters")
    assert store.query("SELECT end_day FROM encounters ORDER BY patient")["end_day"].to_list() == [4, None]


def test_atna_spellings_join_a_patient_feed_through_its_aliases(store):
    add(store, f"{HEADER}\n2020-01-01,u,24^^^&1.2.3&ISO\n2020-01-02,u,24^^^MPI&1.2.3&ISO^PI")
    add(store, 'patient,name,aliases\n24,Ann Lee,"24^^^&1.2.3&ISO\r\n24^^^MPI&1.2.3&ISO^PI"', kind="patients")
    assert history.accesses(store)["patient"].to_list() == ["24", "24"]


def test_a_login_is_shown_as_its_staff_id(store):
    add(store, f"{HEADER}\n2020-01-01,WARD\\N17,p\n2020-01-01,shared,p")
    add(store, "login,user\nward\\n17,17\nshared,1\nshared,2", kind="logins")
    assert sorted(history.accesses(store)["user"]) == ["17", "shared"]
    assert add(store, history.accesses(store).write_csv()).added == 0
    for listed, role in (("WARD\\N17", "Nurse"), ("17", "Sister")):
        add(store, f"user,role\n{listed},{role}", kind="staff")
        assert store.query("SELECT user, role FROM staff").rows() == [("17", role)]


def test_a_folder_of_other_files_is_never_adopted(tmp_path):
    (tmp_path / "data").mkdir()
    with pytest.raises(Refusal, match="holds other files"):
        Store(tmp_path).create()
