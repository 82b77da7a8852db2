import { fileURLToPath } from 'node:url';

import { call, callAsync, cText } from './addon.js';
import { Connection, enclosingTransaction, withinTransactionError } from './connection.js';
import { closedError, withPlace } from './errors.js';
import { Link } from './session.js';
import { isPlainObject, scalarText } from './values.js';

/** @import * as api from '../index.js' */

/** @type {typeof api.version} */
export const version = call('version');

/**
 * An option that is undefined or null is refused, not left out: a tenant that is missing by mistake
 * must not give a connection that sees everything.
 * @type {(options: object) => string[]}
 */
function optionList(options) {
  if (!isPlainObject(options)) throw new TypeError('options come in a plain object');
  return Object.entries(options).map(([key, value]) => {
    try {
      if (key.includes('=')) throw new TypeError('a name cannot hold "="');
      if (!['string', 'number', 'bigint', 'boolean'].includes(typeof value)) {
        throw new TypeError('the value must be a string, a number or a boolean');
      }
      return cText(`${key}=${scalarText(value)}`, 'it');
    } catch (error) {
      throw withPlace(error, `option "${key}"`);
    }
  });
}

/** @implements {api.Database} */
class Database {
  #handle;
  /** @type {Set<Promise<unknown>>} Of its connections and appenders. */
  #tasks = new Set();
  /** @type {Promise<void> | undefined} */
  #closing;

  /** @param {object} handle */
  constructor(handle) {
    this.#handle = handle;
  }

  /** @type {api.Database['connect']} */
  connect(options = {}) {
    if (this.#closing !== undefined) throw closedError('database');
    const handle = call('connect', this.#handle, optionList(options));
    return new Connection(new Link(handle, this), this.#tasks);
  }

  async close() {
    if (enclosingTransaction((link) => link.database === this)) {
      throw withinTransactionError('close()');
    }
    await (this.#closing ??= Promise.all(this.#tasks).then(() => callAsync('close', this.#handle)));
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}

/** @type {typeof api.open} */
export async function open(path = ':memory:', options = {}) {
  const text = cText(path instanceof URL ? fileURLToPath(path) : path, 'a path');
  return new Database(await callAsync('open', text, optionList(options)));
}
