import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

import { createService, usageLink } from '../example/service.js';
import { connected, scratchFolder } from './support.js';

for (const page of ['README.md', 'docs/node.md']) {
  test(`the examples of ${page} run, as one program that ends by itself`, async (t) => {
    const text = readFileSync(new URL(`../../../${page}`, import.meta.url), 'utf8');
    const program = [...text.matchAll(/```js\n(.*?)```/gs)].map(([, code]) => code).join('');
    const cwd = scratchFolder(t);
    mkdirSync(join(cwd, 'node_modules'));
    symlinkSync(fileURLToPath(new URL('..', import.meta.url)), join(cwd, 'node_modules/querndb'));
    writeFileSync(join(cwd, 'main.mjs'), program);
    const { stdout } = await promisify(execFile)(process.execPath, ['main.mjs'], { cwd });
    // A comment after console.log says what it prints.
    const printed = [...program.matchAll(/console\.log\(.*; +\/\/ (.*\n)/g)].map(
      ([, line]) => line,
    );
    assert.notEqual(stdout, '');
    assert.equal(stdout, printed.join(''));
  });
}

test('the service takes events and shows each tenant its own', async (t) => {
  const { database } = await connected(t);
  await createService(database, 'secret'); // As if it had run before.
  const server = await createService(database, 'secret');
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const request = async (path, options) => {
    const response = await fetch(`http://127.0.0.1:${server.address().port}${path}`, options);
    return [response.status, await response.text()];
  };
  const post = (query, body, secret = 'secret') =>
    request(`/events${query}`, {
      method: 'POST',
      body,
      headers: { authorization: `Bearer ${secret}` },
    });

  const earlier = new Date(Date.now() - 20 * 86_400_000);
  const events = JSON.stringify([
    { tenant: 'a/<b>', endpoint: '<script>', units: 1200 },
    { tenant: 'a/<b>', endpoint: '/search', ts: earlier, units: 34 },
    { tenant: 'other', endpoint: '/private' },
  ]);
  for (const applied of [true, false]) {
    assert.equal(JSON.parse((await post('?source=web&batch=1', events))[1]).applied, applied);
  }
  for (const [status, ...given] of [
    [403, '', events, 'guess'],
    [409, '?source=web&batch=3', events],
    [400, '?source=web', events],
    [400, '', '{"tenant": "other", "endpoint": "/", "units": "many"}'],
    [400, '', '{"tenant":'],
    [413, '', ' '.repeat(9 << 20)],
  ]) {
    assert.equal((await post(...given))[0], status, given[0] + given[1].slice(0, 80));
  }

  const [status, page] = await request(usageLink('secret', 'a/<b>'));
  assert.equal(status, 200);
  assert.match(page, /<strong>1,234<\/strong> units in the last 30 days/);
  assert.ok(page.includes(`<title>${earlier.toISOString().slice(0, 10)}: 34</title>`));
  assert.equal(page.match(/<rect/g).length, 30);
  assert.doesNotMatch(page, /<script>|<b>|private/);
  assert.match((await request(usageLink('secret', 'new')))[1], /no calls/);
  assert.equal((await request(usageLink('secret', 'new').replace('new', 'other')))[0], 403);
  assert.equal((await request('/usage/%ff'))[0], 400);
  assert.equal((await request('/'))[0], 404);
});
