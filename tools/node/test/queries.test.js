import assert from 'node:assert/strict';
import { getEventListeners, once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { test } from 'node:test';
import { setTimeout } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';

import { open, QuernError, version } from 'querndb';

import { connected, ENDLESS, scratchFolder, valueOf } from './support.js';

const running = (connection) =>
  valueOf(connection, "SELECT count(*) FROM quern_queries() WHERE sql = ? AND state = 'running'", [
    ENDLESS,
  ]);

test('the package has the version of its library', async () => {
  assert.equal(
    version,
    JSON.parse(await readFile(new URL('../package.json', import.meta.url))).version,
  );
});

test('closing waits for what was started, and releases the folder', async (t) => {
  const folder = scratchFolder(t);
  const database = await open(folder);
  const connection = database.connect();
  const writes = [
    connection.query('CREATE TABLE t (n BIGINT)'),
    connection.query('INSERT INTO t VALUES (?)', [4]),
  ];
  await Promise.all([database.close(), database.close()]);
  assert.deepEqual((await writes[1]).rows, [{ rows: 1, expired: 0 }]);
  await assert.rejects(connection.query('SELECT 1'), /the database is closed/);
  assert.throws(() => database.connect(), /the database is closed/);
  await connection.close();
  await assert.rejects(connection.query('SELECT 1'), /the connection is closed/);

  const again = await open(pathToFileURL(folder));
  assert.equal(await valueOf(again.connect(), 'FROM t'), 4);
  await again.close();
  await assert.rejects(open(folder, { colour: 'red' }), { code: 'INVALID', message: /colour/ });
});

test('parameters go in order or by name', async (t) => {
  const { connection } = await connected(t);
  assert.equal(await valueOf(connection, 'SELECT $b * 10 + len($A)', { a: [1, 2], B: 3 }), 32);
  for (const [sql, given, message] of [
    ['SELECT $a, $b', { a: 1 }, /no value for the parameter \$b/],
    ['SELECT $a', { a: 1, c: 2 }, /no parameter \$c/],
    ['SELECT $a', { a: 1, A: 2 }, /twice/],
    ['SELECT ?', { a: 1 }, /no names/],
    ['SELECT ?', [1, [2]], /1 parameters, and was given 2/],
  ]) {
    await assert.rejects(connection.query(sql, given), { code: 'INVALID', message });
  }
  const many = Array.from({ length: 300 }, (_, i) =>
    valueOf(connection, `SELECT ? + ${i % 140}`, [i]),
  );
  assert.deepEqual(
    await Promise.all(many),
    many.map((_, i) => i + (i % 140)),
  );
});

test('an error has its code and its place', async (t) => {
  const { connection } = await connected(t);
  const sql = "SELECT 'é😀', ? FROM nothing";
  const error = await connection.query(sql, [1]).catch((thrown) => thrown);
  assert.ok(error instanceof QuernError);
  assert.deepEqual(
    [error.code, error.sqlstate, error.offset],
    ['INVALID', '42P01', sql.indexOf('nothing')],
  );
  assert.match(error.stack, /^QuernError: there is no table/);
});

test('a statement is described without running', async (t) => {
  const { connection } = await connected(t, 'CREATE TABLE t (day DATE, price DECIMAL(9,2))');
  assert.deepEqual(await connection.describe('SELECT price FROM t WHERE day IN $days'), {
    columns: [{ name: 'price', type: 'DECIMAL(9,2)' }],
    parameters: [{ name: 'days', type: 'DATE[]' }],
  });
});

test("long queries hold up neither the event loop nor Node's own threads", async (t) => {
  const { database, connection } = await connected(t);
  const controller = new AbortController();
  const reason = new Error('enough');
  const queries = Array.from({ length: 5 }, () =>
    assert.rejects(
      database.connect().query(ENDLESS, [], { signal: controller.signal }),
      (error) => error === reason,
    ),
  );
  while ((await running(connection)) < 5) await setTimeout(1);
  await readFile(new URL(import.meta.url));
  controller.abort(reason);
  await Promise.all(queries);
  assert.equal(await running(connection), 0);
  assert.equal(getEventListeners(controller.signal, 'abort').length, 0);
});

test('aborting stops one statement, whenever it comes', async (t) => {
  const { connection } = await connected(t, 'CREATE TABLE t (n BIGINT)');
  const aborted = { name: 'AbortError' };
  await assert.rejects(
    connection.query('DROP TABLE t', [], { signal: AbortSignal.abort() }),
    aborted,
  );

  const stream = connection.batches('FROM range(1000000000000)');
  await stream.next();
  for (let turns = 0; turns < 6; ++turns) {
    const [first, second] = [new AbortController(), new AbortController()];
    const long = connection.query(`INSERT INTO t ${ENDLESS}`, [], { signal: first.signal });
    const waiting = connection.query('DROP TABLE t', [], { signal: second.signal });
    second.abort();
    await assert.rejects(waiting, aborted);
    if (turns > 2) await setTimeout(turns);
    first.abort();
    await assert.rejects(long, aborted);
    assert.equal((await stream.next()).done, false);
  }
  await stream.return();
  assert.equal(await valueOf(connection, 'SELECT count(*) FROM t'), 0);
  await assert.rejects(connection.query(`SET timeout = '10ms'; ${ENDLESS}`), { code: 'CANCELLED' });
});

test('a large result is whole', async (t) => {
  const { connection } = await connected(t);
  const { rows } = await connection.query('SELECT i, -i AS j FROM range(25001) r(i) ORDER BY i');
  assert.equal(rows.length, 25001);
  assert.ok(rows.every(({ i, j }, r) => i === r && j === 0 - r));
});

test('a stream reads one snapshot, as far as it is asked to', async (t) => {
  const { connection } = await connected(t, 'CREATE TABLE t AS FROM range(20000) r(n)');
  let sum = 0;
  for await (const { n } of connection.stream('FROM t WHERE n >= $least', { least: 1 })) {
    if (sum === 0) await connection.query('DELETE FROM t');
    sum += n;
  }
  assert.equal(sum, (19999 * 20000) / 2);

  const endless = 'FROM range(1000000000000) r(n)';
  for await (const { n } of connection.stream(endless)) if (n === 3) break;
  const controller = new AbortController();
  const rows = connection.stream(endless, [], { signal: controller.signal });
  await rows.next();
  controller.abort();
  await assert.rejects(rows.next(), { name: 'AbortError' });
  const states = await connection.query('SELECT state FROM quern_queries() WHERE sql = ?', [
    endless,
  ]);
  assert.deepEqual(
    states.rows.map(({ state }) => state === 'running'),
    [false, false],
  );
  await assert.rejects(connection.stream("SELECT 'x'::INTEGER").next(), {
    code: 'DATA',
    offset: 7,
  });
});

test('a tenant sees its own rows, and cannot be left out by mistake', async (t) => {
  const { database } = await connected(
    t,
    `CREATE TABLE t (tenant BIGINT, n BIGINT); INSERT INTO t VALUES (7, 1), (8, 2);
     CREATE POLICY own ON t USING (tenant = current_tenant())`,
  );
  for (const tenant of [8, 8n, '8']) {
    assert.deepEqual((await database.connect({ tenant }).query('SELECT n FROM t')).rows, [
      { n: 2 },
    ]);
  }
  await assert.rejects(database.connect({ tenant: 7 }).query('DELETE FROM t'), { code: 'INVALID' });
  for (const tenant of [undefined, null, [7], 2 ** 53, '7\0']) {
    assert.throws(() => database.connect({ tenant }), /option "tenant"/);
  }
});

test('ending a worker stops its queries and releases its folder', async (t) => {
  const folder = scratchFolder(t);
  const worker = new Worker(
    `import(${JSON.stringify(new URL('../index.js', import.meta.url))}).then(async ({ open }) => {
       const { parentPort, workerData } = require('node:worker_threads');
       const database = await open(workerData.folder);
       const endless = database.connect().query(workerData.ENDLESS);
       await database.connect().query('CREATE TABLE t AS SELECT 5');
       parentPort.postMessage('started');
       await endless;
     })`,
    { eval: true, workerData: { folder, ENDLESS } },
  );
  await once(worker, 'message');
  await worker.terminate();
  const database = await open(folder);
  assert.equal(await valueOf(database.connect(), 'FROM t'), 5);
  await database.close();
});
