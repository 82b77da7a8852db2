/** The version of the library, such as "0.1.0". */
export const version: string;

/**
 * Opens a folder, which is created if need be; "s3://bucket/prefix"; or ":memory:", the default.
 */
export function open(path?: string | URL, options?: DatabaseOptions): Promise<Database>;

export type OptionValue = string | number | bigint | boolean;

/** Any of Quern's options, by the name that it has in SQL and in C. */
export interface DatabaseOptions {
  /** How many threads may work on one statement. */
  threads?: number;
  /** Such as "512MB". */
  memory_limit?: string;
  read_only?: boolean;
  sync?: 'full' | 'off';
  file_access?: boolean;
  [option: string]: OptionValue | undefined;
}

export interface ConnectionOptions {
  /** Limits the connection to reading the rows that the tables' policies give this tenant. */
  tenant?: string | number | bigint;
  /** Reads the database as it was when this snapshot was made. */
  snapshot?: string;
  read_only?: boolean;
  file_access?: boolean;
  memory_limit?: string;
  priority?: number;
  /** For each statement, such as "5s". */
  timeout?: string;
  [option: string]: OptionValue | undefined;
}

export interface Database {
  /** Connections are cheap. Each runs one statement at a time, so give each request its own. */
  connect(options?: ConnectionOptions): Connection;
  /** Waits for the statements that have been started, and rolls back open transactions. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** What goes into a parameter or a column. A plain object is JSON, and an array is a list. */
export type Input =
  null | boolean | number | bigint | string | Date | Uint8Array | Interval | object;

/** The values for `?` or `$1` in order, or for each `$name`. */
export type Parameters = readonly Input[] | Readonly<Record<string, Input>>;

/** What a result holds. DECIMAL, DATE, TIME, UUID and JSON are strings. */
export type Value =
  null | boolean | number | bigint | string | Date | Uint8Array | Interval | Value[];

export type Row = Record<string, Value>;

export interface Column {
  /** The key in each row. A name that is repeated gets a suffix, such as `n_1`. */
  name: string;
  /** As SQL spells it, such as "DECIMAL(9,2)[]". */
  type: string;
}

export interface Result<R = Row> {
  columns: Column[];
  /** A write gives one row, with the number of its `rows` and of those that had `expired`. */
  rows: R[];
}

export interface Description {
  columns: Column[];
  /** The type is "NULL" where any would do. */
  parameters: { name: string | null; type: string }[];
}

export interface QueryOptions {
  /** Stops the statement, which then rejects with the signal's reason and has changed nothing. */
  signal?: AbortSignal;
  /** Makes every BIGINT and UBIGINT a bigint, and not only those that a number cannot hold. */
  bigints?: boolean;
}

/** Statements run off the event loop, in the order of the calls. */
export interface Queryable {
  /** Without parameters, `sql` may be several statements, and the result is the last one's. */
  query<R = Row>(sql: string, parameters?: Parameters, options?: QueryOptions): Promise<Result<R>>;
  /** Computes the rows as they are read, from one snapshot. Leaving the loop stops the query. */
  stream<R = Row>(
    sql: string,
    parameters?: Parameters,
    options?: QueryOptions,
  ): AsyncGenerator<R, void>;
  /** The same, some thousands of rows at a time, which is faster. */
  batches<R = Row>(
    sql: string,
    parameters?: Parameters,
    options?: QueryOptions,
  ): AsyncGenerator<Result<R>, void>;
  /** Tells what a statement takes and gives, without running it. */
  describe(sql: string): Promise<Description>;
}

export interface Connection extends Queryable {
  /**
   * Commits when `work` resolves, and rolls back if it rejects. Statements that `work` starts on
   * this connection are part of the transaction. Those of other callers wait until it has ended.
   */
  transaction<T>(work: (transaction: Queryable) => T | Promise<T>): Promise<T>;
  /** For these columns, or else for all. It has a transaction of its own. */
  appender(table: string, columns?: readonly string[]): Promise<Appender>;
  /** Waits for the statements that have been started, and rolls back an open transaction. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** How far a commit has read in one source of events. A new source stands at 0. */
export interface SourcePosition {
  source: string;
  position: number | bigint;
  /** Where the source stood before these events; `position - 1` by default. */
  after?: number | bigint;
}

export interface CommitReport {
  /** False for a repeat, which changed nothing and counts no rows. */
  applied: boolean;
  rows: number;
  /** Those of `rows` that were already past every retention. */
  expired: number;
  /** Those that were left out, because their primary key was there. */
  duplicates: number;
  /** Those that replaced another row. */
  replaced: number;
}

/** Gathers rows, which nobody sees until `commit`. A call that is refused adds none of its rows. */
export interface Appender {
  readonly columns: Column[];
  /** Each row is an array with a value for each column, or an object that may leave some out. */
  append(rows: Iterable<readonly Input[] | object>): Promise<void>;
  /** JSON objects, one a line or in one array. Keys are matched to columns by name. */
  appendJson(events: string | Uint8Array): Promise<void>;
  /** With positions, each event counts exactly once, however often it is sent. */
  commit(positions?: SourcePosition | readonly SourcePosition[]): Promise<CommitReport>;
  rollback(): Promise<void>;
  /** Drops what was not committed. */
  close(): Promise<void>;
  [Symbol.asyncDispose](): Promise<void>;
}

/** An INTERVAL. Months and days vary in length, so they are counted apart. */
export class Interval {
  constructor(parts?: { months?: number; days?: number; microseconds?: number | bigint });
  readonly months: number;
  readonly days: number;
  readonly microseconds: number | bigint;
  /** As SQL reads it. */
  toString(): string;
}

/** Since 1970. For a Date from a result, it includes what the Date's milliseconds leave out. */
export function epochMicroseconds(time: Date): bigint;

export type ErrorCode =
  | 'SYNTAX'
  | 'INVALID'
  | 'DATA'
  | 'NOT_ANSWERABLE'
  | 'CONFLICT'
  | 'LIMIT'
  | 'CANCELLED'
  | 'IO'
  | 'CORRUPT'
  | 'UNSUPPORTED'
  | 'INTERNAL';

/** What Quern refused. A value that cannot be passed at all is a TypeError or a RangeError. */
export class QuernError extends Error {
  private constructor();
  readonly code: ErrorCode;
  /** Such as "42P01", for a table that does not exist. */
  readonly sqlstate: string;
  /** The index in the SQL text of what the error is about. */
  readonly offset: number | undefined;
}
