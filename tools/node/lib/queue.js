/** Runs tasks one at a time, in the order in which they were added. */
export class Queue {
  /** @type {Promise<unknown>} */
  #last = Promise.resolve();
  #unfinished;

  /** @param {Set<Promise<unknown>>} [unfinished] Holds a promise for each task until it ends. */
  constructor(unfinished = new Set()) {
    this.#unfinished = unfinished;
  }

  /**
   * A task whose signal is aborted while it waits rejects at once, and never runs.
   * @template T
   * @param {() => T | Promise<T>} task
   * @param {AbortSignal} [signal]
   * @returns {Promise<T>}
   */
  add(task, signal) {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      const abandon = () => reject(signal?.reason);
      signal?.addEventListener('abort', abandon);
      /** @type {Promise<unknown>} */
      const ended = this.#last
        .then(() => {
          signal?.removeEventListener('abort', abandon);
          signal?.throwIfAborted();
          return task();
        })
        .then(resolve, reject)
        .then(() => this.#unfinished.delete(ended));
      this.#unfinished.add(ended);
      this.#last = ended;
    });
  }
}
