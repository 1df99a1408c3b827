//! Restricts what a guest's SQL may do. A read-only connection is not enough, since it can attach
//! other files.

use rusqlite::hooks::{AuthAction, AuthContext};

/// The allowed SQL functions. None can access anything beyond its arguments and tables.
const FUNCTIONS: &str = "-> ->> abs avg bm25 char coalesce concat concat_ws count cume_dist date \
    datetime dense_rank first_value format glob group_concat hex highlight if ifnull iif instr json \
    json_array json_array_length json_extract json_group_array json_group_object json_insert \
    json_object json_patch json_quote json_remove json_replace json_set json_type json_valid \
    julianday lag last_value lead length like likely lower ltrim match max min nth_value ntile \
    nullif octet_length percent_rank printf quote rank replace round row_number rtrim sign snippet \
    strftime string_agg substr substring sum time total trim typeof unhex unicode unixepoch \
    unlikely upper zeroblob";

/// Tables that are always allowed, since they expose only the schema or their own arguments.
const ALLOWED_TABLES: [&str; 4] = ["sqlite_master", "sqlite_schema", "json_each", "json_tree"];
/// Prefixes of forbidden tables, which expose host paths or the raw pages of every table.
const FORBIDDEN_PREFIXES: [&str; 3] = ["pragma_", "dbstat", "sqlite_dbpage"];

pub enum Refusal {
    Table(String),
    Other(String),
}

/// Authorizes one action. `tables` lists a source's granted tables, and is `None` for a private
/// database, which may use any.
pub fn check(context: &AuthContext, tables: Option<&[String]>) -> Result<(), Refusal> {
    use AuthAction::*;
    let other = |what: &str| Err(Refusal::Other(what.to_owned()));
    match context.action {
        _ if context.database_name == Some("temp") && !matches!(context.action, Read { .. }) => {
            other("use a temporary table")
        }
        Select | Recursive => Ok(()),
        Read { table_name, column_name } => {
            let name = table_name.to_ascii_lowercase();
            let is_granted =
                |tables: &[String]| tables.iter().any(|it| it.eq_ignore_ascii_case(&name));
            if FORBIDDEN_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) {
                other(&format!("read {name}"))
            } else if column_name.is_empty() {
                // The name may be a CTE. If it is a real table, `plans` catches it.
                Ok(())
            } else if ALLOWED_TABLES.contains(&&*name) || tables.is_none_or(is_granted) {
                Ok(())
            } else {
                Err(Refusal::Table(name))
            }
        }
        Function { function_name } => {
            let is_listed = FUNCTIONS.split(' ').any(|it| it.eq_ignore_ascii_case(function_name));
            if is_listed { Ok(()) } else { other(&format!("call {function_name}()")) }
        }
        // FTS5 runs these two pragmas internally. A guest's own pragmas are blocked by the
        // first-keyword check and by defensive mode.
        Pragma { pragma_name: "data_version", pragma_value: None }
        | Update { table_name: "sqlite_master", .. } => Ok(()),
        Pragma { .. } => other("use a pragma"),
        Attach { .. } | Detach { .. } => other("attach a database"),
        Transaction { .. } | Savepoint { .. } => other("begin or end a transaction"),
        _ if tables.is_some() => other("change a database that it was granted to read"),
        CreateVtable { module_name: "fts5" | "fts5vocab", .. }
        | DropVtable { .. }
        | CreateTable { .. }
        | CreateIndex { .. }
        | CreateView { .. }
        | CreateTrigger { .. }
        | AlterTable { .. }
        | DropTable { .. }
        | DropIndex { .. }
        | DropView { .. }
        | DropTrigger { .. }
        | Reindex { .. }
        | Analyze { .. }
        | Insert { .. }
        | Update { .. }
        | Delete { .. } => Ok(()),
        _ => other("run a statement of this kind"),
    }
}
