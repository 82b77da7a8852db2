// node `pg` against the server that the PG variables name. It leaves every parameter's type open.
const assert = require("node:assert/strict");
const { Client } = require("pg");
const Cursor = require("pg-cursor");

async function main() {
  const client = new Client();
  await client.connect();
  await client.query(`CREATE TABLE hits (ts TIMESTAMP, n INTEGER, cost DECIMAL(9,2), ok BOOLEAN,
    site VARCHAR, body BLOB, doc JSON, tags VARCHAR[], parts BLOB[], ms DOUBLE)`);
  const hit = {
    ts: new Date("2026-01-01T10:00:00.250Z"),
    n: 7,
    cost: "1.25",
    ok: true,
    site: "\\x41 é",
    body: Buffer.from([0, 255, 92]),
    doc: { a: [1, "b"] },
    tags: ['a "b"', null, "NULL", "\\"],
    parts: [Buffer.from([1, 2]), Buffer.alloc(0)],
    ms: 0.1,
  };
  const insert = "INSERT INTO hits VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)";
  for (let i = 0; i < 2; i++) {
    const done = await client.query({ name: "insert", text: insert, values: Object.values(hit) });
    assert.deepEqual([done.command, done.rowCount], ["INSERT", 1]);
  }
  const found = await client.query(
    "SELECT * FROM hits WHERE ts >= $1 AND n = ANY($2) AND cost * $3 = 1.94375 LIMIT $4",
    [hit.ts, [6, 7], 1.555, 1],
  );
  assert.deepEqual(found.rows, [hit]);

  await assert.rejects(client.query("SELECT nope FROM hits"), { code: "42703", position: "8" });
  await client.query("BEGIN");
  await client.query("DELETE FROM hits WHERE n = $1", [7]);
  await client.query("ROLLBACK");
  assert.deepEqual((await client.query("SELECT count(*) AS n FROM hits")).rows, [{ n: "2" }]);

  const cursor = client.query(new Cursor("SELECT i::INTEGER AS i FROM range(1000000000000) t(i)"));
  assert.equal((await cursor.read(5000)).length, 5000);
  assert.deepEqual(await cursor.read(1), [{ i: 5000 }]);
  await cursor.close();
  await client.end();
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
