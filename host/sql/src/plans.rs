//! Which tables a statement really opens. SQLite's authorizer is not told of the columns that a
//! `NATURAL` or `USING` join compares, so it alone would let a guest test guesses against any table.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, Result};

const REMEMBERED: usize = 64;

#[derive(Default)]
pub struct Plans {
    schema_version: Option<i64>,
    /// The tables that are not granted, by the root pages of their rows and their indexes.
    closed: HashMap<i64, String>,
    cleared: HashSet<String>,
}

impl Plans {
    /// Call it inside the transaction in which the statements will run.
    pub fn refresh(&mut self, connection: &Connection, granted: &[String]) -> Result<()> {
        let version = connection.pragma_query_value(None, "schema_version", |row| row.get(0))?;
        if self.schema_version != Some(version) {
            let mut trees = connection
                .prepare("SELECT rootpage, tbl_name FROM sqlite_master WHERE rootpage > 0")?;
            let trees = trees.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?;
            let mut closed = trees.collect::<Result<HashMap<i64, String>>>()?;
            closed.retain(|_, table| !granted.iter().any(|it| it.eq_ignore_ascii_case(table)));
            *self = Self { schema_version: Some(version), closed, cleared: HashSet::new() };
        }
        Ok(())
    }

    pub fn forbidden_table(
        &mut self,
        connection: &Connection,
        text: &str,
    ) -> Result<Option<String>> {
        if self.cleared.contains(text) {
            return Ok(None);
        }
        let mut plan = connection.prepare(&format!("EXPLAIN {text}"))?;
        let mut steps = plan.raw_query();
        while let Some(step) = steps.next()? {
            if matches!(&*step.get::<_, String>("opcode")?, "OpenRead" | "ReopenIdx")
                && let Some(table) = self.closed.get(&step.get("p2")?)
            {
                return Ok(Some(table.clone()));
            }
        }
        if self.cleared.len() >= REMEMBERED {
            self.cleared.clear();
        }
        self.cleared.insert(text.to_owned());
        Ok(None)
    }
}
