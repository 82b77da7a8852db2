import assert from 'node:assert/strict';
import { test } from 'node:test';

import { connected, valueOf } from './support.js';

const HITS = `
  CREATE TABLE hits (ts TIMESTAMP NOT NULL DEFAULT now(), site VARCHAR, n BIGINT DEFAULT 1)
    PARTITION BY day(ts) WITH (retention = '7 days')`;
const total = (connection) => valueOf(connection, 'SELECT coalesce(sum(n), 0) FROM hits');
const add = (connection, n) => connection.query('INSERT INTO hits (n) VALUES (?)', [n]);
const report = (counts) => ({
  applied: true,
  rows: 0,
  expired: 0,
  duplicates: 0,
  replaced: 0,
  ...counts,
});

test('a transaction commits or rolls back as a whole', async (t) => {
  const { database, connection } = await connected(t, HITS);
  let kept;
  const seen = await connection.transaction(async (transaction) => {
    kept = transaction;
    await Promise.all([add(transaction, 1), add(connection, 2)]);
    return [await total(transaction), await total(database.connect())];
  });
  assert.deepEqual([...seen, await total(connection)], [3, 0, 3]);
  await assert.rejects(add(kept, 4), /the transaction has ended/);

  const failing = connection.transaction(async () => {
    await add(connection, 8);
    throw new Error('changed my mind');
  });
  await assert.rejects(failing, /changed my mind/);
  const swallowing = connection.transaction(async () => {
    await add(connection, 16);
    await add(connection, 'many').catch(() => {});
  });
  await assert.rejects(swallowing, { sqlstate: '25P02' });
  assert.equal(await total(connection), 3);
});

test('an appender refuses what is not a list of rows', async (t) => {
  const { connection } = await connected(t, HITS);
  const appender = await connection.appender('hits');
  for (const rows of [{ n: 1 }, Promise.resolve([{ n: 1 }]), connection.stream('SELECT 1 AS n')]) {
    await assert.rejects(appender.append(rows), /rows come in an array/);
  }
  await appender.append(new Set([{ n: 1 }]));
  assert.deepEqual(await appender.commit(), report({ rows: 1 }));
});

test("other callers' statements stay out of a transaction", async (t) => {
  const { connection } = await connected(t, HITS);
  const outcomes = await Promise.allSettled(
    [1, 2, 4, 8, 16, 32].map((n) =>
      n % 3 === 2 && n > 2
        ? add(connection, n)
        : connection.transaction(async () => {
            await add(connection, n);
            await total(connection);
            if (n < 4) throw new Error('no');
          }),
    ),
  );
  assert.deepEqual(
    outcomes.map(({ status }) => status === 'fulfilled'),
    [false, false, true, true, true, true],
  );
  assert.equal(await total(connection), 60);
});

test('what would wait for its own transaction is refused', async (t) => {
  const { database, connection } = await connected(t, HITS);
  for (const work of [
    () => connection.transaction(() => {}),
    () => connection.close(),
    () => database.close(),
  ]) {
    await assert.rejects(connection.transaction(work), /within a transaction/);
  }
  await connection.query('BEGIN; INSERT INTO hits (n) VALUES (5)');
  await assert.rejects(
    connection.transaction(() => {}),
    /within a transaction/,
  );
  await connection.query('COMMIT');
  assert.equal(await total(connection), 5);
});

test('a transaction may commit with a position', async (t) => {
  const { connection } = await connected(t, HITS);
  for (const applied of [true, false]) {
    const work = async () => {
      await add(connection, 1);
      return valueOf(connection, "COMMIT WITH (source = 'feed', position = ?)", [1]);
    };
    assert.equal(await connection.transaction(work), applied);
  }
  assert.equal(await total(connection), 1);
});

test('an appender counts each position once', async (t) => {
  const { connection } = await connected(t, HITS);
  const appender = await connection.appender('hits');
  const send = async (positions) => {
    await appender.append([{ site: 'a', N: 2 }, [new Date(0), 'old', 4], { n: undefined }]);
    await appender.appendJson(Buffer.from('{"n": 8}'));
    return appender.commit(positions);
  };
  assert.deepEqual(await send({ source: 'a', position: 1 }), report({ rows: 4, expired: 1 }));
  assert.deepEqual(await send({ source: 'a', position: 1 }), report({ applied: false }));
  await assert.rejects(send({ source: 'a', position: 3 }), { code: 'CONFLICT' });
  await send([
    { source: 'a', after: 1, position: 2n ** 60n },
    { source: 'b', position: 1 },
  ]);
  assert.equal(await total(connection), 22);
  assert.equal(await valueOf(connection, 'SELECT max(position) FROM quern_sources()'), 2n ** 60n);
  await assert.rejects(appender.commit({ source: 'a', position: 2 ** 60 }), RangeError);
  await assert.rejects(appender.commit({ source: 'a', position: 2n ** 64n + 1n }), {
    code: 'DATA',
  });
});

test('an append that is refused adds nothing', async (t) => {
  const { connection } = await connected(t, HITS);
  const appender = await connection.appender('hits', ['n', 'ts']);
  assert.deepEqual(appender.columns, [
    { name: 'n', type: 'BIGINT' },
    { name: 'ts', type: 'TIMESTAMP' },
  ]);
  await appender.append([{ n: 1 }]);
  await appender.append([]);
  await assert.rejects(appender.append([{ n: 2 }, { n: 'many' }]), /row 2.*column "n"/);
  await assert.rejects(appender.append([{ n: 2 }, { colour: 'red' }]), /colour/);
  await assert.rejects(appender.append([{ n: 2 }, [2]]), /row 2 must be/);
  await assert.rejects(appender.append([new Map()]), /row 1 must be/);
  await appender.commit();
  await appender.append([{ n: 4 }]);
  await appender.rollback();
  await appender.commit();
  await appender.append([{ n: 8 }]);
  await appender.close();
  await assert.rejects(appender.commit(), /the appender is closed/);
  assert.equal(await total(connection), 1);
});

test('an appender reports the rows whose key was there', async (t) => {
  const sql = "CREATE TABLE t (id BIGINT PRIMARY KEY) WITH (on_conflict = 'ignore')";
  const { connection } = await connected(t, sql);
  const appender = await connection.appender('t');
  await appender.append([[1], [2], [1]]);
  assert.deepEqual(await appender.commit(), report({ rows: 3, duplicates: 1 }));
});
