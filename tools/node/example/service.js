// A service that takes events and serves each tenant a page of its usage.
//
//   USAGE_SECRET=some-long-secret node main.js
//
//   POST /events?source=web-1&batch=7   JSON events, with the header "Authorization: Bearer SECRET"
//   GET  /usage/TENANT?key=KEY          The tenant's page, by the link that usageLink makes
import { createHash, createHmac, timingSafeEqual } from 'node:crypto';
import { createServer } from 'node:http';

import { QuernError } from 'querndb';

import { usagePage } from './page.js';

/** @import { IncomingMessage, Server, ServerResponse } from 'node:http' */
/** @import { Database } from 'querndb' */

const MOST_BODY_BYTES = 8 << 20;
const DAYS = 30;

// The events are kept for a week. The pages come from the rollup, and so go further back.
const SCHEMA = `
  CREATE TABLE calls (ts TIMESTAMP NOT NULL DEFAULT now(), tenant VARCHAR NOT NULL,
                      endpoint VARCHAR NOT NULL, units BIGINT NOT NULL DEFAULT 1)
    PARTITION BY day(ts) CLUSTER BY (tenant) WITH (retention = '7 days');
  CREATE ROLLUP calls_daily WITH (retention = '3 years') AS
    SELECT ts::DATE AS day, tenant, endpoint, count(*) AS calls, sum(units) AS units
    FROM calls GROUP BY ALL;
  CREATE POLICY own_calls ON calls USING (tenant = current_tenant())`;

// Neither query names the tenant. The connection sees no other's rows.
const UNITS_BY_DAY = `
  SELECT ts::DATE AS day, sum(units) AS units FROM calls
  WHERE ts >= today() - $days + 1 AND ts < today() + 1
  GROUP BY day FILL day FROM today() - $days + 1 TO today() + 1 WITH (units = 0) ORDER BY day`;
const TOP_ENDPOINTS = `
  SELECT endpoint, count(*) AS calls, sum(units) AS units FROM calls
  WHERE ts >= today() - $days + 1 AND ts < today() + 1
  GROUP BY endpoint ORDER BY units DESC, endpoint LIMIT 10`;

class HttpError extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @type {(secret: string, tenant: string) => string} */
const keyOf = (secret, tenant) => createHmac('sha256', secret).update(tenant).digest('base64url');

/** @type {(secret: string, tenant: string) => string} Whoever has it can see the tenant's page. */
export const usageLink = (secret, tenant) =>
  `/usage/${encodeURIComponent(tenant)}?key=${keyOf(secret, tenant)}`;

/** @type {(given: string | null | undefined, expected: string) => void} */
function authorize(given, expected) {
  const digest = (/** @type {string} */ text) => createHash('sha256').update(text).digest();
  if (!timingSafeEqual(digest(given ?? ''), digest(expected))) {
    throw new HttpError(403, 'the key is missing or wrong');
  }
}

/** @type {(request: IncomingMessage) => Promise<Buffer>} */
async function bodyOf(request) {
  const chunks = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > MOST_BODY_BYTES) throw new HttpError(413, `send at most ${MOST_BODY_BYTES} bytes`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/**
 * A sender that numbers its batches from 1 may send one again after any failure.
 * @type {(database: Database, query: URLSearchParams, events: Buffer) => Promise<object>}
 */
async function takeEvents(database, query, events) {
  const [source, batch] = [query.get('source'), query.get('batch')];
  if ((source ?? batch) !== null && !(source && /^[1-9]\d{0,14}$/.test(batch ?? ''))) {
    throw new HttpError(400, 'give both a source and a batch, which counts from 1');
  }
  const connection = database.connect();
  const appender = await connection.appender('calls').finally(() => connection.close());
  try {
    await appender.appendJson(events);
    return await appender.commit(source ? { source, position: Number(batch) } : []);
  } catch (error) {
    if (!(error instanceof QuernError)) throw error;
    if (error.code === 'CONFLICT') throw new HttpError(409, error.message);
    throw ['DATA', 'INVALID'].includes(error.code) ? new HttpError(400, error.message) : error;
  } finally {
    await appender.close();
  }
}

/** @type {(database: Database, tenant: string, signal: AbortSignal) => Promise<string>} */
async function pageOf(database, tenant, signal) {
  const connection = database.connect({ tenant, timeout: '5s' });
  try {
    // One transaction reads one snapshot, so the chart and the table agree.
    return await connection.transaction(async () => {
      /** @type {(sql: string) => Promise<any[]>} */
      const rowsOf = async (sql) =>
        (await connection.query(sql, { days: DAYS }, { signal, bigints: true })).rows;
      return usagePage(tenant, await rowsOf(UNITS_BY_DAY), await rowsOf(TOP_ENDPOINTS));
    });
  } finally {
    await connection.close();
  }
}

/** @type {(path: string) => string} */
function tenantIn(path) {
  try {
    return decodeURIComponent(path.slice('/usage/'.length));
  } catch {
    throw new HttpError(400, "the tenant's name is not URL-encoded UTF-8");
  }
}

/** @type {(response: ServerResponse, status: number, type: string, body: string) => void} */
function send(response, status, type, body) {
  response.writeHead(status, {
    'content-type': `${type}; charset=utf-8`,
    'content-security-policy': "default-src 'none'; style-src 'unsafe-inline'",
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  });
  response.end(body);
}

/** @type {(database: Database, secret: string) => Promise<Server>} It is not listening yet. */
export async function createService(database, secret) {
  const setup = database.connect();
  await setup.transaction(async () => {
    const { rows } = await setup.query("FROM quern_tables() WHERE name = 'calls'");
    if (rows.length === 0) await setup.query(SCHEMA);
  });
  await setup.close();

  return createServer(async (request, response) => {
    // A reader who leaves stops the queries.
    const left = new AbortController();
    response.on('close', () => left.abort());
    try {
      const [path, ...query] = (request.url ?? '').split('?');
      const parameters = new URLSearchParams(query.join('?'));
      if (request.method === 'POST' && path === '/events') {
        authorize(request.headers.authorization, `Bearer ${secret}`);
        const report = await takeEvents(database, parameters, await bodyOf(request));
        send(response, 200, 'application/json', JSON.stringify(report));
      } else if (request.method === 'GET' && path.startsWith('/usage/')) {
        const tenant = tenantIn(path);
        authorize(parameters.get('key'), keyOf(secret, tenant));
        send(response, 200, 'text/html', await pageOf(database, tenant, left.signal));
      } else {
        throw new HttpError(404, 'there is only POST /events and GET /usage/TENANT');
      }
    } catch (error) {
      if (left.signal.aborted) return;
      request.resume();
      if (error instanceof HttpError)
        return send(response, error.status, 'text/plain', error.message);
      console.error(error);
      send(response, 500, 'text/plain', 'the service failed; its log says why');
    }
  });
}
