import { AsyncLocalStorage } from 'node:async_hooks';

import { call, callAsync, cText } from './addon.js';
import { Appender } from './appender.js';
import { closedError, QuernError } from './errors.js';
import { Queue } from './queue.js';
import { Session } from './session.js';

/** @import * as api from '../index.js' */
/** @import { Link } from './session.js' */

/**
 * A transaction holds its connection's queue, and has one of its own for its statements.
 * @typedef {{ link: Link, queue: Queue, isOpen: boolean }} Transaction
 */

/** @type {AsyncLocalStorage<Transaction[]>} Those whose work has led to the present call. */
const enclosing = new AsyncLocalStorage();

/** @type {(isOwn: (link: Link) => boolean) => Transaction | undefined} */
export const enclosingTransaction = (isOwn) =>
  enclosing.getStore()?.find(({ link, isOpen }) => isOpen && isOwn(link));

/** @type {(what: string) => QuernError} */
export const withinTransactionError = (what) =>
  new QuernError('INVALID', '25001', `${what} cannot be called within a transaction`);

/** @implements {api.Connection} */
export class Connection extends Session {
  #link;
  #queue;
  #tasks;
  /** @type {Promise<void> | undefined} */
  #closing;

  /**
   * @param {Link} link
   * @param {Set<Promise<unknown>>} tasks What the database waits for when it is closed.
   */
  constructor(link, tasks) {
    super(link, () => this.#currentQueue());
    this.#link = link;
    this.#queue = new Queue(tasks);
    this.#tasks = tasks;
  }

  /** @type {api.Connection['transaction']} */
  async transaction(work) {
    if (this.#transaction() !== undefined) throw withinTransactionError('transaction()');
    const { handle } = this.#link;
    /** @type {(sql: string) => Promise<void>} */
    const run = async (sql) => call('free', (await callAsync('query', handle, sql)).handle);

    return this.#currentQueue().add(async () => {
      if (call('inTransaction', handle)) throw withinTransactionError('transaction()');
      await run('BEGIN');
      const transaction = { link: this.#link, queue: new Queue(), isOpen: true };
      const session = new Session(this.#link, () => {
        if (transaction.isOpen) return transaction.queue;
        throw new QuernError('INVALID', '25P01', 'the transaction has ended');
      });
      /** @type {(task: () => Promise<void>) => Promise<void>} */
      const endWith = (task) => {
        transaction.isOpen = false;
        return transaction.queue.add(task);
      };
      const others = enclosing.getStore()?.filter(({ isOpen }) => isOpen) ?? [];
      try {
        const value = await enclosing.run([...others, transaction], work, session);
        // The work may have ended the transaction itself, as with COMMIT WITH.
        await endWith(async () => (call('inTransaction', handle) ? run('COMMIT') : undefined));
        return value;
      } catch (error) {
        await endWith(async () => (call('inTransaction', handle) ? run('ROLLBACK') : undefined));
        throw error;
      }
    });
  }

  /** @type {api.Connection['appender']} */
  async appender(table, columns = []) {
    const names = [
      cText(table, 'a table name'),
      columns.map((name) => cText(name, 'a column name')),
    ];
    const open = () => callAsync('openAppender', this.#link.handle, ...names);
    const { handle, header } = await this.#currentQueue().add(open);
    return new Appender(handle, header, new Queue(this.#tasks), this.#link.database);
  }

  async close() {
    if (this.#transaction() !== undefined) throw withinTransactionError('close()');
    await (this.#closing ??= this.#queue.add(() => this.#link.release()));
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }

  #transaction() {
    return enclosingTransaction((link) => link === this.#link);
  }

  #currentQueue() {
    const transaction = this.#transaction();
    if (transaction === undefined && this.#closing !== undefined) throw closedError('connection');
    return transaction?.queue ?? this.#queue;
  }
}
