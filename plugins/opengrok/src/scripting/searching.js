// The functions that search.

const NARROW = "pathFilter dir maxHitsPerFile expandFunction";
const COUNT = "maxResults limit";
/** The most results that the tools return in one call. */
const FILES_A_PAGE = 100;
const BATCH = 10;

/** @type {(query: unknown, o: Json) => Json} */
function searchArguments(query, o) {
  return {
    query: text(query, "query"),
    search_type: o.searchType,
    projects: scope(o.projects),
    max_results: size(o.maxResults ?? o.limit, 5, FILES_A_PAGE),
    start_index: size(o.startIndex, 0, 1e9),
    cursor: o.cursor,
    file_type: o.fileType,
    sort: o.sort,
    file: o.file,
    path_filter: o.pathFilter,
    dir: o.dir,
    max_hits_per_file: o.maxHitsPerFile <= 100 ? size(o.maxHitsPerFile, 0) || undefined : undefined,
    expand_function: Boolean(o.expandFunction),
  };
}

/**
 * The first page of a search, with as many more as `count` takes.
 * @type {(tool: string, asked: Json, first: Json, count: number) => Json}
 */
function hits(tool, asked, first, count) {
  if (first.cursorExpired) return expired();
  const plain = asked.expand_function ? { ...asked, expand_function: false } : asked;
  const { hasMore: _, nextOffset: __, ...all } = gathered(
    first,
    "results",
    count,
    (cursor, left) => tools[tool]({ ...plain, cursor, max_results: Math.min(left, FILES_A_PAGE) }),
  );
  return all;
}

/** @type {(query: string, given?: Json) => Json} */
function search(query, given) {
  const o = options(given, `${COUNT} ${NARROW} searchType projects startIndex cursor fileType sort file`);
  if (o.searchType === "hist" && (o.pathFilter || o.dir)) {
    throw new TypeError("a `hist` search takes no directory filter; tools.opengrok_search_code does");
  }
  const asked = searchArguments(query, o);
  const found = hits(
    "opengrok_search_code",
    asked,
    tools.opengrok_search_code(asked),
    size(o.maxResults ?? o.limit, 5),
  );
  if (found.totalCount !== 0) return found;
  const others = sample(
    `A code search for ${
      JSON.stringify(query)
    } found nothing. Give three other terms to search for, one on each line, and nothing else.`,
  );
  const terms = others?.split(/[\n,]/).map((it) => it.replace(/^\s*(?:[-*]|\d+[.)])\s+/, "").trim()).filter(Boolean);
  return terms?.length ? { ...found, _suggestions: terms.slice(0, 3) } : found;
}

/** @type {(queries: Json[], given?: Json) => Json[]} */
function batchSearch(queries, given) {
  if (!Array.isArray(queries) || queries.length > BATCH) throw new TypeError(`give a list of at most ${BATCH} queries`);
  const shared = options(given, `${NARROW} projects fileType sort`);
  const members = queries.map((it) => {
    const own = options(it, `${COUNT} ${NARROW} query searchType file`);
    return { ...shared, ...own, pathFilter: own.pathFilter || own.dir || shared.pathFilter, cursor: undefined };
  });
  // A blank query fails alone, like any other.
  const asked = members.map((o) => ({ ...searchArguments("-", o), query: o.query }));
  return tools.parallel(asked.map((it) => ["opengrok_search_code", it])).map(
    (/** @type {Json} */ first, /** @type {number} */ at) => {
      const { query, searchType = "full", maxResults, limit } = members[at];
      if (first.error === undefined) {
        return { ...hits("opengrok_search_code", asked[at], first, size(maxResults ?? limit, 5)), cursor: undefined };
      }
      return {
        query,
        searchType,
        totalCount: 0,
        timeMs: 0,
        results: [],
        startIndex: 0,
        endIndex: 0,
        _error: first.error,
      };
    },
  );
}

/** @type {(pattern: string, given?: Json) => Json} */
function findFile(pattern, given) {
  const { maxResults, limit, projects, cursor } = options(given, `${COUNT} projects cursor`);
  const count = size(maxResults ?? limit, 10);
  const asked = {
    path_pattern: text(pattern, "pattern"),
    projects: scope(projects),
    cursor,
    max_results: Math.min(count, FILES_A_PAGE),
  };
  return hits("opengrok_find_file", asked, tools.opengrok_find_file(asked), count);
}

/** @type {(query: string, given?: Json) => Json} */
function searchSuggest(query, given) {
  const { field, projects, project, context } = options(given, "field projects project context");
  return tools.opengrok_search_suggest({
    query: text(query, "query"),
    field,
    context,
    projects: scope(projects ?? project),
  });
}

/** @type {(filter?: string) => Json} */
function listProjects(filter) {
  const { projects, notes } = tools.opengrok_list_projects({ filter });
  return { projects: projects.map((/** @type {Json} */ it) => it.name), notes };
}

/** @type {(project: string, path: string, query: string, given?: Json) => Json} */
function getAllMatchesInFile(project, path, query, given) {
  const o = options(given, "searchType maxResults");
  const { matches } = tools.opengrok_get_all_matches({
    ...place(project, path),
    query: text(query, "query"),
    search_type: o.searchType,
  });
  return { matches: matches.slice(0, size(o.maxResults, Infinity)) };
}

/** @type {(symbol: string, given?: Json) => Json} */
function getSymbolContext(symbol, given) {
  const o = options(given, "projects contextLines maxRefs includeHeader fileType file");
  const [reach, most] = [size(o.contextLines, 10), size(o.maxRefs, 5)];
  const { function: whole, fileSymbols: _, references, ...context } = tools.opengrok_get_symbol_context({
    symbol: text(symbol, "symbol"),
    projects: scope(o.projects),
    context_lines: Math.max(5, Math.min(reach, 50)),
    max_refs: Math.min(most, 20),
    include_header: o.includeHeader,
    file_type: o.fileType,
    file: o.file,
  });
  const { definition } = context;
  if (whole) {
    Object.assign(definition, whole);
  } else if (definition && (reach < 5 || reach > 50)) {
    const range = { startLine: definition.line - reach, endLine: definition.line + reach, expandFunction: false };
    definition.context = getFileContent(definition.project, definition.path, range).content;
  }

  // Each file gives one sample before any gives a second.
  const { samples, totalFound: files, linesFound, filesExamined } = references;
  const isFirst = (/** @type {Json} */ it, /** @type {number} */ at) =>
    it.path !== samples[at - 1]?.path || it.project !== samples[at - 1].project;
  const spread = [...new Set([...samples.filter(isFirst), ...samples])].slice(0, most);
  const _note = files > filesExamined ? `${files} files mention it, and ${filesExamined} were examined.` : undefined;
  return { ...context, references: { totalFound: linesFound, samples: spread, _note } };
}

/** @type {(symbol: string, given?: Json) => Json} */
function traceCallChain(symbol, given) {
  const { direction, depth, project = defaultProject() } = options(given, "direction depth project");
  return tools.opengrok_trace_call_chain({ symbol: text(symbol, "symbol"), direction, depth: size(depth, 2), project });
}
