//! Runs a guest's statements, and limits the size of their results.

use rusqlite::types::ValueRef;
use rusqlite::{CachedStatement, Connection};

use mortise_bindings::sql::{Rows, Statement, Value};
use mortise_bindings::{Error, ErrorKind};

const RESULT_BYTES: usize = 8 << 20;
pub const QUERY_BYTES: usize = 128 << 20;
const STATEMENT_BYTES: usize = 100_000;
const SEMICOLONS: usize = 100;
/// The bytes charged for each value in addition to its text.
const VALUE_OVERHEAD: usize = 16;

/// The keywords that a statement may start with. SQLite runs some pragmas while preparing them, so
/// the authorizer is not enough.
const ALLOWED_KEYWORDS: [&str; 11] = [
    "select", "with", "values", "insert", "replace", "update", "delete", "create", "drop", "alter",
    "analyze",
];

pub enum StatementError {
    Sqlite(rusqlite::Error),
    Refused(Error),
}

impl From<rusqlite::Error> for StatementError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

fn denied(message: impl std::fmt::Display) -> StatementError {
    StatementError::Refused(Error::new(ErrorKind::Denied, message))
}

pub fn prepare<'c>(
    connection: &'c Connection,
    text: &str,
) -> Result<CachedStatement<'c>, StatementError> {
    // rusqlite recurses for each statement, and SQLite stops reading at a NUL.
    if text.len() > STATEMENT_BYTES || text.matches(';').count() > SEMICOLONS || text.contains('\0')
    {
        return Err(StatementError::Refused(Error::invalid(format_args!(
            "a statement may have {STATEMENT_BYTES} bytes, {SEMICOLONS} semicolons and no NUL; \
             pass text as a parameter"
        ))));
    }
    let first = text.trim_start().split(|c: char| !c.is_ascii_alphabetic()).next();
    if !ALLOWED_KEYWORDS.iter().any(|word| first.is_some_and(|it| it.eq_ignore_ascii_case(word))) {
        return Err(denied(format_args!(
            "a statement must start with one of: {}",
            ALLOWED_KEYWORDS.join(", ")
        )));
    }
    Ok(connection.prepare_cached(text)?)
}

/// Binds each group of parameters in turn, until `run` gives false.
fn each_group(
    prepared: &mut CachedStatement,
    parameters: &[Value],
    mut run: impl FnMut(&mut CachedStatement) -> Result<bool, StatementError>,
) -> Result<(), StatementError> {
    let wanted = prepared.parameter_count();
    if !parameters.len().is_multiple_of(wanted) {
        return Err(StatementError::Refused(Error::invalid(format_args!(
            "a statement with {wanted} parameters was given {} values",
            parameters.len()
        ))));
    }
    if wanted == 0 {
        return run(prepared).map(drop);
    }
    for group in parameters.chunks(wanted) {
        for (index, value) in (1_usize..).zip(group) {
            prepared.raw_bind_parameter(index, borrowed(value))?;
        }
        if !run(prepared)? {
            break;
        }
    }
    Ok(())
}

pub fn execute(connection: &Connection, list: &[Statement]) -> Result<(), StatementError> {
    list.iter().try_for_each(|Statement { text, parameters }| {
        each_group(&mut prepare(connection, text)?, parameters, |it| {
            Ok(it.raw_execute().map(|_| true)?)
        })
    })
}

pub fn query(
    connection: &Connection,
    list: &[Statement],
    mut remaining_bytes: usize,
) -> Result<Vec<Rows>, StatementError> {
    list.iter().map(|statement| query_one(connection, statement, &mut remaining_bytes)).collect()
}

fn query_one(
    connection: &Connection,
    statement: &Statement,
    remaining_bytes: &mut usize,
) -> Result<Rows, StatementError> {
    let mut prepared = prepare(connection, &statement.text)?;
    if !prepared.readonly() {
        return Err(denied("a query may only read"));
    }
    let (mut values, mut is_complete, start) = (Vec::new(), true, *remaining_bytes);
    each_group(&mut prepared, &statement.parameters, |prepared| {
        let mut rows = prepared.raw_query();
        while let Some(row) = rows.next()? {
            if start - *remaining_bytes > RESULT_BYTES {
                is_complete = false;
                return Ok(false);
            }
            for column in 0..row.as_ref().column_count() {
                let value = row.get_ref(column)?;
                let bytes = VALUE_OVERHEAD + value.as_bytes().map_or(0, <[u8]>::len);
                *remaining_bytes = remaining_bytes.checked_sub(bytes).ok_or_else(too_large)?;
                values.push(owned(value));
            }
        }
        Ok(true)
    })?;
    // Read the column names after running, since a schema change may have re-prepared the
    // statement.
    let columns = prepared.column_names().map(str::to_owned).collect();
    Ok(Rows { columns, values, is_complete })
}

fn too_large() -> StatementError {
    StatementError::Refused(Error::too_large(format_args!(
        "a query may give {} MiB; ask for less at once",
        QUERY_BYTES >> 20
    )))
}

pub fn are_same(these: &[Statement], those: &[Statement]) -> bool {
    let is_same = |(a, b): (&Statement, &Statement)| {
        a.text == b.text && a.parameters.iter().map(borrowed).eq(b.parameters.iter().map(borrowed))
    };
    these.len() == those.len() && these.iter().zip(those).all(is_same)
}

fn borrowed(value: &Value) -> ValueRef<'_> {
    match value {
        Value::Null => ValueRef::Null,
        Value::Integer(number) => ValueRef::Integer(*number),
        Value::Real(number) => ValueRef::Real(*number),
        Value::Text(text) => ValueRef::Text(text.as_bytes()),
        Value::Blob(bytes) => ValueRef::Blob(bytes),
    }
}

fn owned(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => Value::Integer(number),
        ValueRef::Real(number) => Value::Real(number),
        // Try strict decoding first, since lossy decoding is much slower on valid text.
        ValueRef::Text(bytes) => Value::Text(
            str::from_utf8(bytes)
                .map_or_else(|_| String::from_utf8_lossy(bytes).into(), str::to_owned),
        ),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_vec()),
    }
}
