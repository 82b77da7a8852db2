// Never run: tsc checks that the declarations take what they should, and refuse the rest.
import { type CommitReport, Interval, open, QuernError } from 'querndb';

interface Hit {
  site: string;
  n: number;
}

await using database = await open(':memory:', { threads: 1, result_cache: '1MB' });
await using connection = database.connect({ tenant: 7n });

const { rows } = await connection.query<Hit>(
  'FROM hits WHERE ts > now() - $age',
  { age: new Interval({ days: 1 }) },
  { signal: AbortSignal.timeout(100) },
);
for await (const hit of connection.stream<Hit>('FROM hits')) rows.push(hit);
(await connection.transaction(
  async (transaction) => (await transaction.query('')).rows.length,
)) satisfies number;

await using appender = await connection.appender('hits');
await appender.append(rows);
(await appender.commit({ source: 'feed', position: 1n })) satisfies CommitReport;

// @ts-expect-error A parameter is never undefined.
await connection.query('SELECT ?', [undefined]);
// @ts-expect-error A position needs its source.
await appender.commit({ position: 1 });
// @ts-expect-error There is no such code.
export const isBusy = (error: unknown) => error instanceof QuernError && error.code === 'BUSY';
