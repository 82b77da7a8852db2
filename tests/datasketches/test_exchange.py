"""Sketches go both ways between Quern and Apache DataSketches' own Python package.

QUERN_SHELL names the shell to test.
"""

import csv
import os
import random
import subprocess
from collections import Counter
from collections.abc import Iterable
from typing import TypeVar

import datasketches as ds
import pytest

Sketch = TypeVar("Sketch", ds.hll_sketch, ds.update_theta_sketch, ds.kll_doubles_sketch)

COUNTS = [0, 1, 7, 8, 24, 25, 200, 201, 384, 385, 4096, 4097, 100_000]
HLL_TYPES = [ds.HLL_4, ds.HLL_6, ds.HLL_8]


def query(sql: str) -> list[str]:
    """Returns the first row."""
    shell = [os.environ["QUERN_SHELL"], "--format", "csv"]
    done = subprocess.run(shell, input=sql, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise ValueError(done.stderr)
    csv.field_size_limit(len(done.stdout))
    return list(csv.reader(done.stdout.splitlines()))[1]


def blob(stored: bytes) -> str:
    return f"unhex('{stored.hex()}')"


def ours(aggregate: str, count: int) -> bytes:
    """Of the integers i from 0 up to `count`."""
    return bytes.fromhex(query(f"SELECT hex({aggregate}) FROM range({count}) t(i)")[0])


def merged(aggregate: str, sketches: Iterable[bytes]) -> bytes:
    rows = ", ".join(f"({blob(stored)})" for stored in sketches)
    return bytes.fromhex(query(f"SELECT hex({aggregate}) FROM (VALUES {rows}) t(s)")[0])


def filled(sketch: Sketch, values: Iterable[float | str]) -> Sketch:
    for value in values:
        sketch.update(value)
    return sketch


def test_values_are_hashed_alike() -> None:
    values: list[float | str] = [-(2**63), -1, 2**63 - 1, 0.1, -0.0, float("inf"), float("nan")]
    values += ["naïve café, 日本語 and some more text"[:size] for size in range(1, 35)]
    types = {int: "BIGINT", float: "DOUBLE", str: "VARCHAR"}
    calls = [f"hex(theta_sketch('{value}'::{types[type(value)]}))" for value in values]
    theirs = [filled(ds.update_theta_sketch(), [value]).compact().serialize() for value in values]
    assert [bytes.fromhex(text) for text in query(f"SELECT {', '.join(calls)}")] == theirs


@pytest.mark.parametrize("lg_k", [4, 8, 12])
@pytest.mark.parametrize("count", COUNTS)
def test_every_form_of_hll_is_read(lg_k: int, count: int) -> None:
    sketches = [filled(ds.hll_sketch(lg_k, width), range(count)) for width in HLL_TYPES]
    forms = [form for s in sketches for form in (s.serialize_compact(), s.serialize_updatable())]
    calls = ", ".join(f"hex(hll_union({blob(form)}, {lg_k}))" for form in forms)
    found = {bytes.fromhex(text) for text in query(f"SELECT {calls}")}
    assert found == {ours(f"hll_sketch(i, {lg_k})", count)}


@pytest.mark.parametrize("lg_k", [8, 12])
@pytest.mark.parametrize("count", COUNTS)
def test_our_hll_is_read_and_merged(lg_k: int, count: int) -> None:
    stored = ours(f"hll_sketch(i, {lg_k})", count)
    read = ds.hll_sketch.deserialize(stored)
    estimate = float(query(f"SELECT hll_estimate({blob(stored)})")[0])
    # The two estimators differ by less than the standard error.
    assert read.get_estimate() == pytest.approx(estimate, rel=2 ** (-lg_k / 2))

    union = ds.hll_union(lg_k)
    union.update(read)
    union.update(filled(ds.hll_sketch(lg_k), range(count // 2, 2 * count)))
    both = merged(f"hll_union(s, {lg_k})", [union.get_result().serialize_compact()])
    assert both == ours(f"hll_sketch(i, {lg_k})", 2 * count)


def test_hll_exceptions_go_both_ways() -> None:
    theirs = filled(ds.hll_sketch(16, ds.HLL_4), range(300_000))
    stored = ours("hll_sketch(i, 16)", 300_000)
    assert len(stored) > 40 + 2**15, "no register is past a nibble"
    assert merged("hll_union(s)", [theirs.serialize_compact()]) == stored
    assert merged("hll_union(s)", [theirs.serialize_updatable()]) == stored
    union = ds.hll_union(16)
    union.update(ds.hll_sketch.deserialize(stored))
    assert merged("hll_union(s)", [union.get_result(ds.HLL_8).serialize_compact()]) == stored


@pytest.mark.parametrize("count", COUNTS)
def test_theta_goes_both_ways(count: int) -> None:
    theirs = filled(ds.update_theta_sketch(12), range(count))
    stored = ours("theta_sketch(i)", count)
    compact = theirs.compact()
    for form in compact.serialize(), compact.serialize(True), theirs.compact(False).serialize():
        assert float(query(f"SELECT theta_estimate({blob(form)})")[0]) == theirs.get_estimate()
        assert merged("theta_union(s)", [form]) == stored
    theirs.trim()
    assert theirs.compact().serialize() == stored


@pytest.mark.parametrize("count", [0, 100, 50_000])
def test_theta_set_operations_agree(count: int) -> None:
    a = filled(ds.update_theta_sketch(10), range(count)).compact()
    b = filled(ds.update_theta_sketch(12, 0.5), range(50, 20_000)).compact()
    intersection = ds.theta_intersection()
    intersection.update(a)
    intersection.update(b)
    both = f"{blob(a.serialize())}, {blob(b.serialize())}"
    found = query(f"SELECT hex(theta_intersect({both})), hex(theta_difference({both}))")
    assert bytes.fromhex(found[0]) == intersection.get_result().serialize()
    assert bytes.fromhex(found[1]) == ds.theta_a_not_b().compute(a, b).serialize()


@pytest.mark.parametrize("k", [8, 200, 1000])
@pytest.mark.parametrize("count", COUNTS[1:])
def test_kll_goes_both_ways(k: int, count: int) -> None:
    theirs = filled(ds.kll_doubles_sketch(k), map(float, range(count)))
    read = ds.kll_doubles_sketch.deserialize(ours(f"kll_sketch(i, {k})", count))
    assert (read.n, read.k, read.get_min_value(), read.get_max_value()) == (count, k, 0, count - 1)
    for sketch in theirs, read:
        stored = blob(sketch.serialize())
        rank = float(query(f"SELECT kll_rank({stored}, {count // 3})")[0])
        assert rank == pytest.approx(sketch.get_rank(count // 3, inclusive=True), abs=2 / k)

    # What was read has to go on working as one of their own.
    filled(read, map(float, range(count, 2 * count)))
    read.merge(theirs)
    back = ds.kll_doubles_sketch.deserialize(merged("kll_merge(s)", [read.serialize()] * 2))
    assert back.n == 6 * count
    assert back.get_rank(count) == pytest.approx(2 / 3, abs=6 / k)


@pytest.mark.parametrize("items", ["doubles", "floats", "longs", "ints"])
@pytest.mark.parametrize("count", [1, 2, 200, 5000])
@pytest.mark.parametrize("first", [1, -100])
def test_kll_of_each_type_is_imported(items: str, count: int, first: int) -> None:
    # Python has no class for longs, but its sketch of any items writes the same form.
    theirs = ds.kll_items_sketch() if items == "longs" else getattr(ds, f"kll_{items}_sketch")()
    for value in range(first, first + count):
        theirs.update(value)
    stored = blob(theirs.serialize(ds.PyLongsSerDe()) if items == "longs" else theirs.serialize())
    read = ds.kll_doubles_sketch.deserialize(ours(f"kll_import({stored}, '{items}')", 1))
    assert read.n == count
    fractions = [0, 0.25, 0.5, 1]
    assert read.get_quantiles(fractions) == theirs.get_quantiles(fractions)
    if items != "doubles":
        with pytest.raises(ValueError, match="kll_import"):
            query(f"SELECT kll_quantile({stored}, 0.5)")


def test_empty_kll_and_frequent_sketches_are_alike() -> None:
    assert ours("kll_sketch(i)", 0) == ds.kll_doubles_sketch(200).serialize()
    assert ours("frequent_sketch(i)", 0) == ds.frequent_strings_sketch(10).serialize()


@pytest.mark.parametrize("count", [1, 50, 20_000])
def test_frequent_items_go_both_ways(count: int) -> None:
    seeded = random.Random(count)
    numbers = [int(3000 ** seeded.random()) for _ in range(count)]
    strings = ds.frequent_strings_sketch(7)
    integers = ds.frequent_items_sketch(7)
    for number in numbers:
        strings.update(str(number))
        integers.update(number)
    made = query(f"SELECT hex(frequent_sketch(x, 7)) FROM (SELECT unnest({numbers}) AS x)")[0]
    forms = [strings.serialize(), integers.serialize(ds.PyLongsSerDe()), bytes.fromhex(made)]
    for form in forms:
        read = ds.frequent_strings_sketch.deserialize(merged("frequent_merge(s)", [form] * 2))
        assert read.total_weight == 2 * count
        for number, times in Counter(numbers).most_common(20):
            low, high = read.get_lower_bound(str(number)), read.get_upper_bound(str(number))
            assert low <= 2 * times <= high <= low + 2 * count * 3.5 / 128


def test_foreign_sketches_are_refused() -> None:
    other_seed = filled(ds.update_theta_sketch(12, 1.0, 123), range(5)).compact().serialize()
    floats = ds.kll_floats_sketch(200)
    floats.update(1.0)
    floats.update(2.0)
    for call, words in [
        (f"theta_estimate({blob(other_seed)})", "seed"),
        (f"kll_quantile({blob(floats.serialize())}, 0.5)", "floats"),
        (f"hll_estimate({blob(ds.cpc_sketch(11).serialize())})", "not a HyperLogLog"),
    ]:
        with pytest.raises(ValueError, match=words):
            query(f"SELECT {call}")
