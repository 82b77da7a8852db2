import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

import { open } from 'querndb';

export const ENDLESS = 'SELECT max(i % 7) FROM range(1000000000000000) r(i)';

/** A database in memory, and a connection on which `sql` has run, for one test. */
export async function connected(t, sql = '') {
  const database = await open(':memory:', { threads: 2 });
  t.after(() => database.close());
  const connection = database.connect();
  await connection.query(sql);
  return { database, connection };
}

/** The first value of the first row. */
export async function valueOf(connection, ...query) {
  return Object.values((await connection.query(...query)).rows[0])[0];
}

export function scratchFolder(t) {
  const folder = mkdtempSync(join(tmpdir(), 'querndb-test-'));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}
