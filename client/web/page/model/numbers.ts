// Numbers as people type and read them.

export interface Limits {
  min?: number;
  max?: number;
  /** It may be typed after the number. */
  unit?: string;
}

/** The digits with a point for the decimal mark and nothing between the thousands. */
function withoutGrouping(text: string): string {
  if (/^[-+]?\d{1,3}(,\d{3})+\.\d*$|^[-+]?\d{1,3}(,\d{3}){2,}$/.test(text)) {
    return text.replaceAll(',', '');
  }
  if (/^[-+]?\d{1,3}(\.\d{3})+,\d*$|^[-+]?\d{1,3}(\.\d{3}){2,}$/.test(text)) {
    return text.replaceAll('.', '').replace(',', '.');
  }
  return text.replace(/(?<=\d)[ '’](?=\d{3}(?!\d))/g, '').replace(',', '.');
}

/** The number, or a sentence that says why the text is refused. */
export function readNumber(typed: string, limits: Limits = {}): number | string {
  const { min = -Infinity, max = Infinity, unit = '' } = limits;
  let text = typed.toLowerCase().replace(/\s+/g, ' ').replace(/[−–]/g, '-').trim();
  if (unit && text.endsWith(unit.toLowerCase())) text = text.slice(0, -unit.length).trim();
  text = text.replace(/^([-+]) /, '$1');

  // A thousand in London is one in Paris.
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return `${text} can be read two ways. Type ${text.replace(',', '')} or ${text.replace(',', '.')}.`;
  }
  text = withoutGrouping(text);
  const value = /^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/.test(text) ? Number(text) : NaN;
  if (Number.isNaN(value)) return 'Type a number, such as 2.5.';
  if (value < min) return `The least is ${formatNumber(min)}.`;
  if (value > max) return `The most is ${formatNumber(max)}.`;
  return Number.isFinite(Math.fround(value)) ? value : 'That number is too large.';
}

/** For a field: four significant digits or more, but no rounding noise around zero. */
export function formatNumber(value: number): string {
  const size = Math.abs(value);
  return String(+value.toFixed(size >= 1e4 ? 0 : size >= 100 ? 2 : size >= 0.1 ? 3 : 5));
}

/** For a reading: three significant digits, with the reader's own marks. */
export function formatLux(lux: number): string {
  return lux.toLocaleString(undefined, { maximumSignificantDigits: 3 });
}
