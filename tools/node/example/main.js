// Runs the service of service.js on 127.0.0.1, with its database in the folder `usage`.
import { open } from 'querndb';

import { createService, usageLink } from './service.js';

const { USAGE_SECRET: secret, PORT: port = '8080' } = process.env;
if (!secret) {
  console.error('Set USAGE_SECRET to a long, random text. PORT is 8080 by default.');
  process.exit(2);
}

const database = await open('usage');
const server = await createService(database, secret);
server.listen(Number(port), '127.0.0.1', () => {
  console.log(
    `The page of the tenant acme is http://127.0.0.1:${port}${usageLink(secret, 'acme')}`,
  );
});
for (const signal of ['SIGINT', 'SIGTERM']) {
  process.once(signal, () => server.close(() => database.close()));
}
