// Tint gives every loaded value a line and a number of its own. Without them the text is half as
// large when gzipped.

const LETTERS = [...'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ'];
/** No keyword or type is among these. */
const SHORT_NAMES = ['', ...'0123456789'].flatMap((digit) => LETTERS.map((name) => name + digit));

/** Matches a name, but not a member of that name. */
function variable(name: string): RegExp {
  return new RegExp(`(?<![.\\w])${name}\\b`, 'g');
}

/**
 * Moves each value that is used once to its use, if only other `let`s lie between. No function of
 * the look-ups changes anything but its own copies of its arguments, so that changes no result.
 */
function inlineValues(code: string): string {
  const lines = code.split('\n');
  lines.forEach((line, i) => {
    const [, name, value] = /^let (x_\d+)=(.*);$/.exec(line) ?? [];
    if (!name || code.match(variable(name))?.length !== 2) return;
    const use = lines.findIndex((later, j) => j > i && variable(name).test(later));
    if (!lines.slice(i, use).every((between) => between.startsWith('let '))) return;
    lines[use] = lines[use].replace(variable(name), /^[\w(]/.test(value) ? value : `(${value})`);
    lines[i] = '';
  });
  return lines.filter(Boolean).join('\n');
}

function shortenNames(code: string): string {
  const declared = code.matchAll(/(?:^var |^let |[(,](?=\w+:))(\w+)/gm);
  const names = new Map([...declared].map(([, name], i) => [name, SHORT_NAMES[i]]));
  return code.replace(/(?<![.\w])[a-z_]\w*/gi, (name) => names.get(name) ?? name);
}

/** Takes compact code. Functions, structs and members keep their names. */
export function shrink(wgsl: string): string {
  return wgsl
    .replace(/ ?(->|[=+*/&|^]) ?/g, '$1')
    .replace(/\b(vec\d)<([fiu])32>/g, '$1$2')
    .replace(/bitcast<u32>\((\d+)i\)/g, '$1u')
    .replace(/^(let \w+):\w+=/gm, '$1=')
    .split(/^(?=fn |const )/m)
    .map((part) => (part.startsWith('fn ') ? shortenNames(inlineValues(part)) : part))
    .join('')
    .replace(/\bx_(\d+)\b/g, 'kRemora$1');
}
