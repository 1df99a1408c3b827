/**
 * The functions, types, fields and variables that nothing uses, under the loaded config.
 * @param {string} [under] Only symbols in files whose paths start with this.
 * @param {boolean} [exported=false] Also those that another project may use, such as Go's capitalized names.
 * @tools export_graph, get_outline, find_references
 * @readonly
 */
const { functions } = tools.export_graph({ path_prefix: args.under ? [args.under] : undefined });
const isTest = (/** @type {string} */ path) => /(^|\/)(tests?\/|test_)|(_test|\.test|\.spec)\.\w+$/.test(path);

/** The language, a test runner or another project may use these without naming them here. */
const mayBeUsedElsewhere = (/** @type {Json} */ { name, owner, file, signature }) => {
  if (["main", "init", "constructor", "_"].includes(name) || /^__\w+__$/.test(name)) return true;
  if (file.endsWith(".go")) return /^[A-Z]/.test(name) && (!args.exported || Boolean(owner));
  if (file.endsWith(".py")) return !args.exported && !name.startsWith("_");
  return !args.exported && /^(export|pub|public) /.test(signature);
};

const files = new Set(functions.map((/** @type {Json} */ it) => it.file));

const dead = [];
for (const path of [...files].filter((it) => !isTest(it))) {
  for (
    const symbol of tools.get_outline({ path }).symbols.filter((/** @type {Json} */ it) => !mayBeUsedElsewhere(it))
  ) {
    const { references, registered_by, hidden_files } = tools.find_references({
      symbol: `${path}:${symbol.line}:${symbol.name}`,
      limit: 50,
    });
    // A function that only calls itself is dead too.
    const isOwn = (/** @type {Json} */ it) => it.file === path && it.line > symbol.line && it.line <= symbol.end_line;
    if (references.every(isOwn) && !registered_by && hidden_files === 0) {
      dead.push(`${path}:${symbol.line} ${symbol.kind} ${symbol.owner ? `${symbol.owner}.` : ""}${symbol.name}`);
    }
  }
}
return dead;
