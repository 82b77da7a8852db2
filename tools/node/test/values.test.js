import assert from 'node:assert/strict';
import { test } from 'node:test';

import { epochMicroseconds, Interval } from 'querndb';

import { connected, valueOf } from './support.js';

const TEXTS = ['', 'NULL', ' a, b ', "'", '"]', '\\', '\\n\n\0é😀', '{'];

const SAMPLES = {
  BOOLEAN: [true, false],
  INTEGER: [0, -(2 ** 31)],
  BIGINT: [2 ** 53 - 1, -(2 ** 53 - 1), 2n ** 53n, -(2n ** 53n), 2n ** 63n - 1n, -(2n ** 63n)],
  UBIGINT: [7, 2n ** 64n - 1n],
  DOUBLE: [0.1, 3, 5e-324, 1e300, NaN, Infinity, -Infinity],
  'DECIMAL(38,2)': ['123456789012345678901234567890123456.78', '-0.10'],
  VARCHAR: TEXTS,
  BLOB: [Buffer.from([0, 255, 92, 34]), Buffer.from('a\\x00'), Buffer.alloc(0)],
  DATE: ['1969-12-31'],
  TIME: ['23:59:59.999999'],
  TIMESTAMP: [new Date('2026-01-02T03:04:05.678Z'), new Date(-1), new Date('9999-12-31')],
  INTERVAL: [new Interval({ months: -1, days: 2, microseconds: 2n ** 60n }), new Interval()],
  UUID: ['80000000-0000-0000-0000-000000000005'],
  JSON: ['{"a":[1,"b"]}', '"text"', '18446744073709551615'],
};

test('values come back unchanged by every route', async (t) => {
  const { connection } = await connected(t);
  for (const [type, samples] of Object.entries(SAMPLES)) {
    const values = [...samples, null];
    await connection.query(`CREATE OR REPLACE TABLE t (i INTEGER, x ${type}, l ${type}[])`);
    const appender = await connection.appender('t');
    const rows = values.map((x, i) => ({ i, x, l: x === null ? null : [x, null] }));
    for (const row of rows) await connection.query('INSERT INTO t VALUES ($i, $x, $l)', row);
    await appender.append(rows);
    await appender.append(rows.map(Object.values));
    await appender.commit();
    await appender.close();
    const result = await connection.query('FROM t ORDER BY i');
    assert.deepEqual(
      result.rows,
      rows.flatMap((row) => [row, row, row]),
      type,
    );
    assert.deepEqual(
      result.columns.map((column) => column.type),
      ['INTEGER', type, `${type}[]`],
    );
  }
});

test('integers of every size are exact', async (t) => {
  const { connection } = await connected(t);
  let state = 1n;
  const integers = Array.from({ length: 252 }, (_, i) => {
    state = BigInt.asUintN(128, state * 0x2360ed051fc65da44385df649fccf645n + 1n);
    return BigInt.asIntN(1 + (i >> 1), state >> 2n);
  });
  for (const integer of integers) {
    const { rows } = await connection.query('SELECT $1 AS x, $1::VARCHAR AS text', [integer]);
    assert.equal(BigInt(rows[0].x), integer);
    assert.equal(rows[0].text, String(integer));
  }
  assert.deepEqual((await valueOf(connection, 'SELECT ?', [integers])).map(BigInt), integers);
  const sql = 'SELECT count(*) AS n, [2::BIGINT] AS l, 3::INTEGER AS i';
  assert.deepEqual((await connection.query(sql, [], { bigints: true })).rows, [
    { n: 1n, l: [2n], i: 3 },
  ]);
});

test('what may be rounded is refused', async (t) => {
  const { connection } = await connected(t, 'CREATE TABLE t (n BIGINT, d DECIMAL(9,2), x DOUBLE)');
  const rounded = { name: 'RangeError', message: /^parameter \$1: .* may have been rounded/ };
  for (const value of [2 ** 53, [2 ** 60], { id: -1e20 }]) {
    await assert.rejects(connection.query('SELECT ?', [value]), rounded);
  }
  await assert.rejects(connection.query('SELECT ?', [10n ** 38n]), { code: 'DATA' });
  const appender = await connection.appender('t');
  await assert.rejects(appender.append([{}, { n: 2 ** 53 }]), /^RangeError: row 2, column "n"/);
  for (const row of [{ n: 1.5 }, { n: 2n ** 63n }, { d: 1.005 }, { d: '1.005' }]) {
    const [[name, value]] = Object.entries(row);
    await assert.rejects(connection.query(`INSERT INTO t (${name}) VALUES (?)`, [value]), {
      code: 'DATA',
    });
    await assert.rejects(appender.append([row]), { code: 'DATA' });
  }
  await appender.append([{ d: 0.07, x: 2 ** 60 }]);
  await appender.commit();
  assert.deepEqual((await connection.query('FROM t')).rows, [{ n: null, d: '0.07', x: 2 ** 60 }]);
});

test('zero keeps its sign', async (t) => {
  const { connection } = await connected(t, 'CREATE TABLE t (x DOUBLE)');
  const appender = await connection.appender('t');
  await appender.append([[-0]]);
  await appender.commit();
  assert.deepEqual((await connection.query('SELECT x, ? AS y FROM t', [-0])).rows, [
    { x: -0, y: -0 },
  ]);
});

test('a Date from a result remembers its microseconds', async (t) => {
  const sql = "CREATE TABLE t AS SELECT TIMESTAMP '1969-12-31 23:59:59.998999' AS ts";
  const { connection } = await connected(t, sql);
  const time = await valueOf(connection, 'FROM t');
  assert.deepEqual([time.getTime(), epochMicroseconds(time)], [-2, -1001n]);
  const appender = await connection.appender('t');
  await appender.append([[time]]);
  await appender.commit();
  assert.equal(
    await valueOf(connection, 'SELECT count(*) FROM t WHERE ts = ? AND ts IN ?', [time, [time]]),
    2,
  );
  time.setTime(5);
  assert.equal(epochMicroseconds(time), 5000n);
});

test('arrays are lists, and objects are JSON', async (t) => {
  const { connection } = await connected(t);
  for (const [value, type, back = value] of [
    [[], 'NULL[]'],
    [[1, 0.5], 'DOUBLE[]'],
    [[[1], [], null], 'BIGINT[][]'],
    [[{ a: 1 }], 'JSON[]', ['{"a":1}']],
    [[1, 'a'], 'JSON', '[1,"a"]'],
    [[[1], 2], 'JSON', '[[1],2]'],
    [
      { n: 2n ** 63n, at: new Date(0), gone: undefined },
      'JSON',
      '{"n":9223372036854775808,"at":"1970-01-01T00:00:00.000Z"}',
    ],
  ]) {
    assert.deepEqual(await connection.query('SELECT ? AS x', [value]), {
      columns: [{ name: 'x', type }],
      rows: [{ x: back }],
    });
  }
});

test('what is no SQL value is refused with its place', async (t) => {
  const { connection } = await connected(t);
  const endless = [];
  endless.push(endless);
  for (const value of [
    undefined,
    Symbol(),
    () => {},
    new Map(),
    new Date(NaN),
    '\ud800',
    endless,
    { a: NaN },
    [undefined],
  ]) {
    await assert.rejects(
      connection.query('SELECT $bad', { bad: value }),
      /Error: parameter \$bad: /,
    );
  }
  await assert.rejects(connection.query('SELECT 1\0; SELECT 2'), TypeError);
  await assert.rejects(connection.query('SELECT ?', 'text'), TypeError);
});

test('every column has a key of its own', async (t) => {
  const { connection } = await connected(t);
  const { rows } = await connection.query('SELECT 1 AS n, 2 AS n, 3 AS n_1, [4] AS __proto__');
  assert.equal(JSON.stringify(rows), '[{"n":1,"n_2":2,"n_1":3,"__proto__":[4]}]');
});
