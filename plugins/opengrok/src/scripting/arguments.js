// What all the functions share: checking arguments, paging, and shaping a tool's value.

const LARGEST_PAGE = 10000;
const RESULT_BYTES = 8 << 20;

/** @type {(value: unknown, name: string) => string} */
function text(value, name) {
  if (typeof value !== "string" || !value.trim()) throw new TypeError(`\`${name}\` must be a string that is not blank`);
  return value;
}

/**
 * An option that is not known is ignored, unless it looks like a known one that was misspelt.
 * @type {(given: Json, names: string) => Json}
 */
function options(given = {}, names) {
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
    throw new TypeError("the options must be an object");
  }
  const known = names.split(" ");
  for (const name of Object.keys(given).filter((it) => !known.includes(it))) {
    const meant = known.find((it) => isNear(it, name));
    if (meant) throw new TypeError(`there is no option \`${name}\`; did you mean \`${meant}\`?`);
  }
  return Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null));
}

/**
 * Whether they are the same but for case, underscores, and a letter that is added, dropped or moved.
 * @type {(a: string, b: string) => boolean}
 */
function isNear(a, b) {
  const forms = (/** @type {string} */ name) => {
    const plain = name.toLowerCase().replaceAll("_", "");
    return plain.length < 5 ? [plain] : [plain, ...[...plain].map((_, at) => plain.slice(0, at) + plain.slice(at + 1))];
  };
  const others = forms(b);
  return forms(a).some((form) => others.includes(form));
}

/** @type {(value: unknown, usual: number, most?: number) => number} */
function size(value, usual, most = LARGEST_PAGE) {
  return typeof value === "number" && value >= 1 ? Math.min(Math.floor(value), most) : usual;
}

/** @type {(value: unknown) => number | undefined} */
function lineNumber(value) {
  return value === undefined ? undefined : size(Number(value), 1, 1e9);
}

/** @type {{project?: string} | undefined} */
let session;

function defaultProject() {
  return (session ??= tools.opengrok_default_project()).project ?? undefined;
}

/** @type {(projects: unknown) => unknown} */
function scope(projects) {
  if (projects !== undefined) return typeof projects === "string" ? [projects] : projects;
  return defaultProject() && [defaultProject()];
}

/** @type {(project: unknown, path: unknown) => {project: string, path: string}} */
function place(project, path) {
  return { path: text(path, "path"), project: text(project || defaultProject(), "project") };
}

function expired() {
  return {
    _cursorExpired: true,
    message: "The cursor is malformed, or is another function's. Start again without it.",
  };
}

/**
 * One page of `value[list]`, if the script asks for pages. The tools give a program the whole list.
 * @type {(value: Json, list: string, usual: number, paging: {cursor?: string, limit?: number}) => Json}
 */
function paged(value, list, usual, { cursor, limit }) {
  const { total: _, ...whole } = value;
  if (!cursor && limit === undefined) return whole;
  const [, kind, offset] = cursor ? /^(\w+)-(\d+)$/.exec(cursor) ?? [] : ["", list, "0"];
  if (kind !== list) return expired();
  const [start, total] = [Number(offset), value[list].length];
  const end = start + size(limit, usual);
  return { ...whole, [list]: value[list].slice(start, end), total, cursor: end < total ? `${list}-${end}` : undefined };
}

/**
 * Follows a tool's cursor from `first` until `value[list]` has `count` items.
 * @type {(first: Json, list: string, count: number, next: (cursor: string, left: number) => Json) => Json}
 */
function gathered(first, list, count, next) {
  let all = first;
  while (all.cursor && all[list].length < count) {
    const page = next(all.cursor, count - all[list].length);
    all = { ...page, startIndex: all.startIndex, [list]: [...all[list], ...page[list]] };
    // A search that stops early leaves it to the script whether to go on.
    if (!page[list].length) break;
  }
  return all;
}

/**
 * Shortens `value` to at most `room` bytes, keeping its type.
 * @type {(value: Json, room?: number) => Json}
 */
function capped(value, room = RESULT_BYTES) {
  const bytes = (/** @type {unknown} */ it) => JSON.stringify(it ?? null).length;
  if (bytes(value) <= room) return value;
  if (Array.isArray(value)) return value.map((it) => capped(it, room / value.length - 1));
  const shorter = { ...value, _truncated: true };
  for (const key of Object.keys(value).sort((a, b) => bytes(value[b]) - bytes(value[a]))) {
    const whole = value[key];
    if (typeof whole !== "string" && !Array.isArray(whole)) continue;
    for (let kept = whole.length; kept > 0 && bytes(shorter) > room;) {
      kept = Math.floor(kept * Math.min(0.9, room / bytes(shorter)));
      shorter[key] = typeof whole === "string" ? `${whole.slice(0, kept)}[truncated]` : whole.slice(0, kept);
      if (Array.isArray(whole)) shorter._droppedCount = whole.length - kept;
    }
  }
  const { totalCount, cursor } = value;
  return bytes(shorter) <= room ? shorter : { _truncated: true, _hint: "Ask for less.", totalCount, cursor };
}
