// A tenant's usage page: HTML with an SVG chart, and no script.

/** @typedef {{ day: string, units: bigint }} Day */
/** @typedef {{ endpoint: string, calls: bigint, units: bigint }} Endpoint */

const STYLE = `
  :root { color-scheme: light dark; font: 16px/1.5 system-ui, sans-serif; }
  body { max-width: 48rem; margin: 2rem auto; padding: 0 1rem; }
  h1, td { overflow-wrap: anywhere; }
  svg, table { width: 100%; margin: 1rem 0; border-collapse: collapse; }
  th, td { padding: 0.4rem 0; border-bottom: 1px solid #8884; text-align: right; }
  th:first-child, td:first-child { text-align: left; }`;

/** @type {(text: string) => string} */
const escaped = (text) => text.replace(/[&<>"']/g, (c) => `&#${c.charCodeAt(0)};`);
const exact = new Intl.NumberFormat('en').format;
const short = new Intl.NumberFormat('en', { notation: 'compact' }).format;

/** @type {(days: Day[]) => string} */
function chart(days) {
  const [width, height, left, top, bottom] = [720, 240, 48, 12, 212];
  const highest = Math.max(1, ...days.map(({ units }) => Number(units)));
  // The axis goes up in at most five steps, each 1, 2 or 5 times a power of ten.
  const power = 10 ** Math.max(0, Math.floor(Math.log10(highest / 5)));
  const step = power * ([1, 2, 5].find((times) => highest <= 5 * times * power) ?? 10);
  const steps = Math.ceil(highest / step);
  const yOf = (/** @type {number} */ units) =>
    bottom - (Math.max(units, 0) / (steps * step)) * (bottom - top);
  const slot = (width - left) / days.length;

  const grid = Array.from({ length: steps + 1 }, (_, i) => {
    const y = yOf(i * step);
    return `<line x1="${left}" x2="${width}" y1="${y}" y2="${y}" stroke="#888" opacity="0.3"/>
      <text x="${left - 8}" y="${y + 4}" text-anchor="end">${short(i * step)}</text>`;
  });
  const bars = days.map(({ day, units }, i) => {
    const [x, y] = [left + i * slot, yOf(Number(units))];
    const label = `<text x="${x + slot / 2}" y="${bottom + 20}" text-anchor="middle">${day.slice(5)}</text>`;
    return `<rect x="${x + 2}" y="${y}" width="${slot - 4}" height="${bottom - y}" fill="#3b78d8">
      <title>${day}: ${exact(units)}</title></rect>${i % 7 === 0 ? label : ''}`;
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" role="img"
    aria-label="Units on each day" font-size="12" fill="currentColor">${grid.join('')}${bars.join('')}</svg>`;
}

/** @type {(endpoints: Endpoint[]) => string} */
function table(endpoints) {
  const rows = endpoints.map(
    ({ endpoint, calls, units }) =>
      `<tr><td>${escaped(endpoint)}</td><td>${exact(calls)}</td><td>${exact(units)}</td></tr>`,
  );
  return `<table><tr><th>Top endpoints</th><th>Calls</th><th>Units</th></tr>${rows.join('')}</table>`;
}

/** @type {(tenant: string, days: Day[], endpoints: Endpoint[]) => string} */
export function usagePage(tenant, days, endpoints) {
  const total = days.reduce((sum, { units }) => sum + units, 0n);
  const summary = `<p><strong>${exact(total)}</strong> units in the last ${days.length} days, by UTC.</p>`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Usage of ${escaped(tenant)}</title>
<style>${STYLE}</style>
<h1>Usage of ${escaped(tenant)}</h1>
${endpoints.length === 0 ? '<p>There have been no calls lately.</p>' : summary + chart(days) + table(endpoints)}
</html>`;
}
