/* Numbers for people, by the rules of the text reports, whatever the browser's locale. */
/* exported formatCount, formatCounted, formatPercent, formatCost, formatValue, formatTotal */

const TIME_UNITS = [['ns', 1e-9], ['µs', 1e-6], ['ms', 1e-3], ['s', 1]];
const BYTE_UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'].map((name, i) => [name, 1024 ** i]);
const UNIT_SYMBOLS = new Map([
  ['percent', '%'], ['watts', ' W'], ['celsius', ' °C'], ['bytes/s', '/s'], ['1/s', '/s'],
  ['bytes', ''], ['seconds', ''], ['count', ''], ['', ''],
]);

function formatCount(count) {
  if (Math.abs(count) >= 1e18) return count.toPrecision(3);
  const digits = Math.abs(count).toFixed(0).replace(/\B(?=(\d{3})+$)/g, ',');
  return count <= -0.5 ? `-${digits}` : digits;
}

function formatCounted(count, noun, plural = `${noun}s`) {
  return `${formatCount(count)} ${count === 1 ? noun : plural}`;
}

/* Three digits, but none finer than `step`. */
function formatSignificant(value, step) {
  const size = Math.abs(value);
  if (size > 0 && size < 0.1) return String(Number(value.toPrecision(2)));
  let decimals = size < 9.995 ? 2 : size < 99.95 ? 1 : 0;
  while (decimals > 0 && step * 10 ** decimals > 1.5) decimals--;
  return decimals ? value.toFixed(decimals) : formatCount(value);
}

function formatScaled(value, step, units) {
  const [name, size] = units.find(unit => Math.abs(value) < 999.5 * unit[1]) || units.slice(-1)[0];
  return `${formatSignificant(value / size, step / size)} ${name}`;
}

function formatPercent(share) {
  if (share === 0) return '0%';
  return Math.abs(share) < 0.0005 ? '<0.1%' : `${(share * 100).toFixed(1)}%`;
}

/* Seconds and bytes come with their unit. A count comes bare. */
function formatCost(cost, {unit, resolution = 0}) {
  const step = Number.isInteger(cost) ? 1 : 0;
  if (unit === 'bytes') return formatScaled(cost, step, BYTE_UNITS);
  if (unit !== 'seconds') return formatSignificant(cost, step);
  if (Math.abs(cost) < resolution / 2) return `<${formatScaled(resolution, resolution, TIME_UNITS)}`;
  return cost === 0 ? '0' : formatScaled(cost, resolution, TIME_UNITS);
}

function formatValue(value, unit) {
  const symbol = UNIT_SYMBOLS.get(unit || '');
  return formatCost(value, {unit: unit === 'bytes/s' ? 'bytes' : unit}) +
    (symbol === undefined ? ` ${unit}` : symbol);
}

function formatTotal(metric) {
  return formatValue(metric.selected, metric.unit);
}
