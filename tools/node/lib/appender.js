// Rows go to the library as JSON, which it takes whole or not at all, and converts as a file's.
import { callAsync, cText } from './addon.js';
import { closedError, withPlace } from './errors.js';
import { foldCase } from './parameters.js';
import { columnsOf } from './results.js';
import { jsonText, scalarText, TypeId } from './values.js';

/** @import * as api from '../index.js' */
/** @import { RawResult, SqlType } from './addon.js' */
/** @import { Queue } from './queue.js' */
/** @typedef {{ name: string, key: string, write: (value: any) => string }} Field */

/** @type {(type: SqlType) => Field['write']} */
function writerOf([id, , , listDepth]) {
  if (listDepth > 0) {
    const write = writerOf([id, 0, 0, listDepth - 1]);
    return (value) =>
      Array.isArray(value) ? `[${Array.from(value, write).join()}]` : jsonText(value);
  }
  if (id === TypeId.JSON) return writeJson;
  return id === TypeId.REAL || id === TypeId.DOUBLE ? writeFloat : (value) => jsonText(value);
}

/** @type {Field['write']} As in a parameter and a result, a string is the JSON's text. */
function writeJson(value) {
  if (typeof value !== 'string') return jsonText(value);
  try {
    JSON.parse(value);
  } catch {
    throw new TypeError('a string for a JSON column must be JSON text');
  }
  return scalarText(value);
}

/** @type {Field['write']} */
function writeFloat(value) {
  if (typeof value !== 'number') return jsonText(value);
  if (Object.is(value, -0)) return '-0.0';
  return Number.isFinite(value) ? String(value) : `"${value}"`;
}

/** @type {(name: string, write: Field['write']) => Field} */
const fieldOf = (name, write) => ({ name, key: `${jsonText(name)}:`, write });

/** @type {(value: unknown, what: string) => bigint} */
function toPosition(value, what) {
  if (typeof value === 'bigint') return value;
  if (typeof value === 'number' && Number.isSafeInteger(value)) return BigInt(value);
  throw new RangeError(`${what} must be a safe integer or a bigint, not ${String(value)}`);
}

/** @implements {api.Appender} */
export class Appender {
  #link;
  #queue;
  #fields;
  #fieldsByName;
  /** @type {Promise<void> | undefined} */
  #closing;

  /**
   * @param {object} handle
   * @param {RawResult} header
   * @param {Queue} queue
   * @param {object} database It would be closed if nothing held it.
   */
  constructor(handle, header, queue, database) {
    this.#link = { handle, database };
    this.#queue = queue;
    this.#fields = header.names.map((name, c) => fieldOf(name, writerOf(header.types[c])));
    this.#fieldsByName = new Map(this.#fields.map((field) => [foldCase(field.name), field]));
    this.columns = columnsOf(header);
  }

  /** @type {api.Appender['append']} */
  async append(rows) {
    // Array.from would take anything else for no rows.
    if (typeof rows?.[Symbol.iterator] !== 'function') {
      throw new TypeError('rows come in an array or another iterable, even if there is only one');
    }
    const objects = Array.from(rows, (row, r) => this.#objectOf(row, r + 1));
    await this.#run('appendJson', `[${objects.join(',\n')}]`);
  }

  /** @type {api.Appender['appendJson']} */
  async appendJson(events) {
    await this.#run(
      'appendJson',
      events instanceof Uint8Array ? Buffer.from(events) : cText(events, 'JSON'),
    );
  }

  /** @type {api.Appender['commit']} */
  async commit(positions = []) {
    const encoded = [positions].flat().map(({ source, position, after }) => {
      const to = toPosition(position, 'position');
      return [cText(source, 'source'), toPosition(after ?? to - 1n, 'after'), to];
    });
    return this.#run('commit', encoded);
  }

  async rollback() {
    await this.#run('rollback');
  }

  async close() {
    await (this.#closing ??= this.#queue.add(() => callAsync('release', [this.#link.handle])));
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  /** @type {(name: string, argument?: unknown) => Promise<any>} */
  #run(name, argument) {
    if (this.#closing !== undefined) throw closedError('appender');
    return this.#queue.add(() => callAsync(name, this.#link.handle, argument));
  }

  /** @type {(row: any, number: number) => string} */
  #objectOf(row, number) {
    const isArray = Array.isArray(row);
    if (
      isArray
        ? row.length !== this.#fields.length
        : Object.prototype.toString.call(row) !== '[object Object]'
    ) {
      throw new TypeError(
        `row ${number} must be an object, or an array of ${this.#fields.length} values`,
      );
    }
    const fields = isArray ? this.#fields : Object.keys(row).map((name) => this.#fieldNamed(name));
    const values = isArray ? row : Object.values(row);
    let members = '';
    fields.forEach(({ name, key, write }, c) => {
      if (!isArray && values[c] === undefined) return;
      try {
        members += (members === '' ? key : `,${key}`) + write(values[c]);
      } catch (error) {
        throw withPlace(error, `row ${number}, column "${name}"`);
      }
    });
    return `{${members}}`;
  }

  /** @type {(name: string) => Field} The library matches or refuses a name that is no column's. */
  #fieldNamed(name) {
    const field = this.#fieldsByName.get(name) ?? this.#fieldsByName.get(foldCase(name));
    return field ?? fieldOf(name, (value) => jsonText(value));
  }
}
