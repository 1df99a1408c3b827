type Field = 'full' | 'defs' | 'refs' | 'path' | 'hist';
type Kind = Field | 'symbol';
type Sort = 'relevancy' | 'lastmodtime' | 'fullpath';
type Loc = {project: string; path: string};
type Paging = {cursor?: string; limit?: number}; // With neither, all is returned.
type Paged = {cursor?: string; total?: number; _cursorExpired?: true};
type Narrow = {pathFilter?: string; maxHitsPerFile?: number; expandFunction?: boolean};
type Match = {lineNumber: number; lineContent: string};
type Hits = Paged & {query: string; searchType: Kind; totalCount: number /* files */; startIndex: number; endIndex: number;
  results: (Loc & {matches: Match[]; mayHaveMore?: true; functionContext?: string})[]; notes?: string[]; _suggestions?: string[]};
type Outline = {symbol: string; type: string; line: number};
type Call = Loc & {symbol: string; line: number; depth: number; condition?: string};
type Commit = {revision: string; date: string; author: string};
/** Lucene's syntax. 5 files unless maxResults says. `projects: []` is all; absent, the default one. */
declare function search(query: string, o?: Narrow & {searchType?: Kind; projects?: string[]; maxResults?: number; startIndex?: number; cursor?: string; fileType?: string; sort?: Sort; file?: string}): Hits;
/** Up to 10 at once. */
declare function batchSearch(queries: (Narrow & {query: string; searchType?: Kind; maxResults?: number; file?: string})[], o?: Narrow & {projects?: string[]; fileType?: string; sort?: Sort}): (Hits & {_error?: string})[];
/** By name, part of a path, or glob. 10 files unless maxResults says. */
declare function findFile(pattern: string, o?: {projects?: string[]; maxResults?: number; cursor?: string}): Hits;
/** Completes a word from the index. */
declare function searchSuggest(query: string, o?: {field?: Field; projects?: string[]; context?: {[f in Field]?: string}}): {suggestions: string[]};
declare function listProjects(filter?: string): {projects: string[]};
/** Every matching line of one file. */
declare function getAllMatchesInFile(project: string, path: string, query: string, o?: {searchType?: Kind; maxResults?: number}): {matches: Match[]};
/** Reads a file. A range widens to whole functions, unless expandFunction is false. */
declare function getFileContent(project: string, path: string, o?: {startLine?: number; endLine?: number; expandFunction?: boolean}): Loc & {content: string; lineCount: number; sizeBytes: number; startLine?: number; endLine?: number; functionName?: string; functionStartLine?: number; functionEndLine?: number};
/** Lists a directory. */
declare function browseDir(project: string, path?: string, o?: Paging): Loc & Paged & {entries: {name: string; isDirectory: boolean; path: string; size?: number}[]};
declare function getFileSymbols(project: string, path: string, o?: Paging): Loc & Paged & {symbols: (Outline & {signature: string | null; namespace: string | null; lineStart: number; lineEnd: number})[]};
declare function getFileOverview(project: string, path: string, o?: {includeImports?: boolean}): Loc & {lang: string; sizeLines: number; sizeBytes: number; imports?: string[]; topLevelSymbols: (Outline & {endLine?: number; children?: Outline[]})[]; recentAuthors: string[]; lastRevision: string};
/** The AGENTS.md and CLAUDE.md above a file. */
declare function getGuidanceForPath(project: string, path: string, o?: {maxFiles?: number; maxBytesPerFile?: number; maxTotalBytes?: number; guidanceRoot?: string}): {guidance: {path: string; scope: 'nearest' | 'ancestor' | 'boundary'; content: string; truncated: boolean}[]; missingCount: number; errorCount: number; incomplete: boolean; capped: boolean; searchedUpTo: string};
/** Commits, newest first: 10 unless maxEntries says. */
declare function getFileHistory(project: string, path: string, o?: {maxEntries?: number; cursor?: string}): Loc & Paged & {entries: (Commit & {message: string})[]};
/** Commits, with all the files that each changed: 20 unless maxEntries says. */
declare function getFileHistoryWithFiles(project: string, path: string, o?: {maxEntries?: number}): {entries: (Commit & {summary: string; fullMessage: string; files: string[]})[]; notes?: string[]};
/** Blame. */
declare function getFileAnnotate(project: string, path: string, o?: {revision?: string; startLine?: number; endLine?: number; includeContent?: boolean}): Loc & {lines: (Commit & {lineNumber: number; content?: string})[]};
/** rev1 is the older. */
declare function getFileDiff(project: string, path: string, rev1: string, rev2: string, o?: Paging & {includeHunks?: boolean}): Loc & Paged & {unifiedDiff: string; stats: {added: number; removed: number}; hunks?: {oldStart: number; oldCount: number; newStart: number; newCount: number; lines: {type: 'added' | 'removed' | 'context'; content: string; oldLineNumber?: number; newLineNumber?: number}[]}[]};
/** A name's definition, header and sample uses. */
declare function getSymbolContext(symbol: string, o?: {projects?: string[]; contextLines?: number; maxRefs?: number; includeHeader?: boolean; fileType?: string; file?: string}): {found: boolean; kind: string; definition?: Loc & {line: number; context: string; lang: string}; header?: Loc & {context: string}; references: {totalFound: number; samples: (Loc & {lineNumber: number; content: string})[]}};
/** Callers or callees, 2 deep unless depth says, and at most 4. */
declare function traceCallChain(symbol: string, o?: {direction?: 'callers' | 'callees' | 'both'; depth?: number; project?: string}): {callers: Call[]; callees: Call[]; budgetExhausted: boolean; found?: false; error?: string};
/** The files that a file imports, and those that use it. */
declare function dependencyMap(project: string, path: string, o?: {direction?: 'uses' | 'used_by' | 'both'; depth?: number}): {nodes: {path: string; level: number; direction: 'uses' | 'used_by'}[]};
declare function getCompileInfo(path: string): null | {file: string; compiler: string; standard?: string; includes: string[]; defines: string[]; extraFlags: string[]};
declare function indexHealth(): {connected: boolean; latencyMs: number; baseUrl: string; serverVersion?: string; warnings: string[]};
