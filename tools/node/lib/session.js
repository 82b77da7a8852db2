// Running statements, on a connection or in one of its transactions.
import { call, callAsync, cText } from './addon.js';
import { placeInText, QuernError } from './errors.js';
import { encodeParameters, inOrder } from './parameters.js';
import { columnsOf, readResult } from './results.js';
import { typeName } from './values.js';

/** @import { Parameters, Queryable, QueryOptions } from '../index.js' */
/** @import { Queue } from './queue.js' */
/** @typedef {{ handle: object, names: (string | null)[] }} Statement */

const MOST_STATEMENTS = 128;
const CANCEL_EVERY_MILLISECONDS = 10;

/** The addon's connection, with the statements that it has lately prepared. */
export class Link {
  /** @type {Map<string, Statement>} The least recently used is first. */
  #statements = new Map();

  /**
   * @param {object} handle
   * @param {object} database It would be closed if nothing held it.
   */
  constructor(handle, database) {
    this.handle = handle;
    this.database = database;
  }

  /** @type {(sql: string) => Promise<Statement>} */
  async prepare(sql) {
    const statement = this.#statements.get(sql) ?? (await callAsync('prepare', this.handle, sql));
    this.#statements.delete(sql);
    this.#statements.set(sql, statement);
    if (this.#statements.size > MOST_STATEMENTS) {
      const [[oldest, { handle }]] = this.#statements;
      this.#statements.delete(oldest);
      call('free', handle);
    }
    return statement;
  }

  /**
   * Runs `work`, which uses the connection, and cancels it if the signal is aborted. Work that ends
   * well all the same counts, since it may have committed.
   * @type {<T>(work: () => Promise<T>, signal?: AbortSignal) => Promise<T>}
   */
  async cancellable(work, signal) {
    /** @type {NodeJS.Timeout | undefined} */
    let timer;
    const cancel = () => {
      call('cancel', this.handle);
      // A statement that has not begun yet misses its cancelling.
      timer ??= setInterval(cancel, CANCEL_EVERY_MILLISECONDS);
    };
    signal?.addEventListener('abort', cancel);
    try {
      return await work();
    } catch (error) {
      if (error instanceof QuernError && error.code === 'CANCELLED') signal?.throwIfAborted();
      throw error;
    } finally {
      signal?.removeEventListener('abort', cancel);
      clearInterval(timer);
      if (timer !== undefined) call('endCancelling', this.handle);
    }
  }

  async release() {
    const statements = [...this.#statements.values()].map(({ handle }) => handle);
    await callAsync('release', [...statements, this.handle]);
  }
}

/** @implements {Queryable} */
export class Session {
  #link;
  #queue;

  /**
   * @param {Link} link
   * @param {() => Queue} queue Where a statement that starts now must wait. Throws if none may.
   */
  constructor(link, queue) {
    this.#link = link;
    this.#queue = queue;
  }

  /** @type {Queryable['query']} */
  async query(sql, parameters = [], options = {}) {
    const given = encodeParameters(parameters);
    const { handle } = this.#link;
    const result = await this.#run(sql, options.signal, async () => {
      if (Array.isArray(given) && given.length === 0) return callAsync('query', handle, sql);
      const statement = await this.#link.prepare(sql);
      options.signal?.throwIfAborted();
      return callAsync('execute', handle, statement.handle, inOrder(given, statement.names));
    });
    return readResult(result, options);
  }

  /** @type {(sql: string, parameters?: Parameters, options?: QueryOptions) => AsyncGenerator<any, void>} */
  async *stream(sql, parameters = [], options = {}) {
    for await (const { rows } of this.batches(sql, parameters, options)) {
      for (const row of rows) {
        options.signal?.throwIfAborted();
        yield row;
      }
    }
  }

  /** @type {(sql: string, parameters?: Parameters, options?: QueryOptions) => AsyncGenerator<any, void>} */
  async *batches(sql, parameters = [], options = {}) {
    const given = encodeParameters(parameters);
    const { handle } = this.#link;
    const stream = await this.#run(sql, options.signal, async () => {
      const statement = await this.#link.prepare(sql);
      options.signal?.throwIfAborted();
      return callAsync('stream', handle, statement.handle, inOrder(given, statement.names));
    });
    try {
      const next = () => this.#run(sql, options.signal, () => callAsync('next', handle, stream));
      for (let result = await next(); result !== null; result = await next()) {
        yield await readResult(result, options);
      }
    } finally {
      await callAsync('release', [stream]);
    }
  }

  /** @type {Queryable['describe']} */
  async describe(sql) {
    return this.#run(sql, undefined, async () => {
      const { handle, names } = await this.#link.prepare(sql);
      const { header, parameterTypes } = await callAsync('describe', this.#link.handle, handle, []);
      const parameters = names.map((name, i) => ({ name, type: typeName(parameterTypes[i]) }));
      return { columns: columnsOf(header), parameters };
    });
  }

  /** @type {<T>(sql: string, signal: AbortSignal | undefined, work: () => Promise<T>) => Promise<T>} */
  async #run(sql, signal, work) {
    cText(sql, 'SQL');
    try {
      return await this.#queue().add(() => this.#link.cancellable(work, signal), signal);
    } catch (error) {
      placeInText(error, sql);
      throw error;
    }
  }
}
