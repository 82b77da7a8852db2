// The addon's results as arrays of objects.
import { setImmediate } from 'node:timers/promises';

import { call } from './addon.js';
import { dateAt, Interval, TypeId, typeName } from './values.js';

/** @import { RawResult, SqlType } from './addon.js' */
/** @import { Column, QueryOptions, Result } from '../index.js' */

/** The event loop gets a turn after this many values, which take a few milliseconds. */
const VALUES_PER_TURN = 20_000;

/** @type {(result: RawResult) => Column[]} */
export function columnsOf({ names, types }) {
  const taken = new Set(names);
  /** @type {Map<string, number>} */
  const suffixes = new Map();
  return names.map((written, c) => {
    let name = written;
    let suffix = suffixes.get(written) ?? 0;
    if (suffixes.has(written)) {
      while (taken.has(name)) name = `${written}_${++suffix}`;
      taken.add(name);
    }
    suffixes.set(written, suffix);
    return { name, type: typeName(types[c]) };
  });
}

/**
 * What is left to do to a value that is not NULL once the addon has read it, if anything.
 * @type {(type: SqlType, bigints: boolean) => ((value: any) => unknown) | undefined}
 */
function finisherOf([id, , , listDepth], bigints) {
  if (listDepth > 0) {
    const finish = finisherOf([id, 0, 0, listDepth - 1], bigints);
    return (
      finish &&
      ((/** @type {unknown[]} */ list) => list.map((each) => (each === null ? null : finish(each))))
    );
  }
  if (id === TypeId.TIMESTAMP) return dateAt;
  if (id === TypeId.INTERVAL) {
    return ([months, days, microseconds]) => new Interval({ months, days, microseconds });
  }
  return bigints && (id === TypeId.BIGINT || id === TypeId.UBIGINT) ? BigInt : undefined;
}

/**
 * Frees the addon's result.
 * @type {(result: RawResult, options: QueryOptions) => Promise<Result<any>>}
 */
export async function readResult(result, { bigints = false, signal }) {
  try {
    const columns = columnsOf(result);
    const finishers = result.types.map((type) => finisherOf(type, bigints));
    // Rows are copies of this, so they share one shape, and `__proto__` is a key like any other.
    const blank = Object.fromEntries(
      columns.map(({ name }) => [name, /** @type {unknown} */ (null)]),
    );
    const rowsPerTurn = Math.ceil(VALUES_PER_TURN / Math.max(columns.length, 1));
    /** @type {Record<string, unknown>[]} */
    const rows = [];
    for (let first = 0; first < result.rowCount; first = rows.length) {
      if (first > 0) {
        await setImmediate();
        signal?.throwIfAborted();
      }
      const end = Math.min(first + rowsPerTurn, result.rowCount);
      while (rows.length < end) rows.push({ ...blank });
      columns.forEach(({ name }, c) => {
        const values = call('readColumn', result.handle, c, first, end);
        const finish = finishers[c];
        for (let i = 0; i < values.length; ++i) {
          rows[first + i][name] = finish && values[i] !== null ? finish(values[i]) : values[i];
        }
      });
    }
    return { columns, rows };
  } finally {
    call('free', result.handle);
  }
}
