// Runs load.sql and query.sql, and prints the answer as CSV.
import { readFileSync } from 'node:fs';
import { open } from 'querndb';

const database = await open('from-node');
const connection = database.connect();
await connection.query(readFileSync('load.sql', 'utf8'));
const { rows } = await connection.query(readFileSync('query.sql', 'utf8'));
console.log('day,flights,miles');
for (const { day, flights, miles } of rows) console.log(`${day},${flights},${miles}`);
await database.close();
