//! The full-text index.

use rusqlite::Connection;

use crate::record::Row;
use crate::{Kind, Record, Result, View};

/// Ranking every match of a common word would grow with the store, so only the newest are ranked.
const RANKED_MAX: usize = 500;
const QUERY_WORDS_MAX: usize = 32;

/// What search finds a record by. A match in the title ranks higher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Text {
    pub title: String,
    pub body: String,
}

#[derive(Default)]
pub struct Matches {
    /// Best first.
    numbers: Vec<i64>,
    /// Older matches exist that were not ranked.
    pub cut: bool,
    /// Nothing holds every word, so these hold some.
    pub partial: bool,
}

/// A record that a search found.
pub struct Found(Row);

impl Found {
    pub fn get<T: Kind>(&self) -> Option<Record<T>> {
        self.0.typed()
    }
}

impl Matches {
    pub fn load(&self, view: &View<'_>) -> impl Iterator<Item = Result<Found>> {
        self.numbers.iter().map(|number| {
            let sql = "SELECT number, id, kind, state FROM records WHERE number = ?";
            view.connection.prepare_cached(sql)?.query_row([number], |row| Ok(Row::read(row).map(Found)))?
        })
    }
}

/// Scripts that put no spaces between words are indexed by character, and found as phrases.
fn spaced(text: &str) -> String {
    let stands_alone = |character| matches!(character, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}');
    let mut spaced = String::with_capacity(text.len());
    for character in text.chars() {
        if stands_alone(character) { spaced.extend([' ', character, ' ']) } else { spaced.push(character) }
    }
    spaced
}

/// Each word, and each stretch in double quotes, as a phrase that holds nothing of the query syntax.
fn phrases(query: &str) -> Vec<String> {
    let parts = query.split('"').enumerate().flat_map(|(index, part)| match index % 2 {
        0 => part.split_whitespace().collect(),
        _ => vec![part],
    });
    let words = parts.filter(|part| part.contains(char::is_alphanumeric)).take(QUERY_WORDS_MAX);
    words.map(|part| format!("\"{}\"", spaced(part).replace('\0', " "))).collect()
}

impl View<'_> {
    fn numbers(&self, sql: &str, parameters: impl rusqlite::Params) -> Result<Vec<i64>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let numbers = statement.query_map(parameters, |row| row.get(0))?;
        Ok(numbers.take(RANKED_MAX + 1).collect::<Result<_, _>>()?)
    }

    /// Any text is a valid query.
    pub fn search(&self, query: &str) -> Result<Matches> {
        let phrases = phrases(query);
        for (joint, partial) in [(" AND ", false), (" OR ", true)].into_iter().take(phrases.len()) {
            let query = phrases.join(joint);
            let sql = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid DESC";
            let mut numbers = self.numbers(sql, [&query])?;
            let Some(&oldest) = numbers.last() else { continue };
            let cut = numbers.len() > RANKED_MAX;
            if cut && !partial {
                // bm25 would count every match in the store, to weigh words that all of these hold anyway.
                // The order is ascending because a descending scan runs past its bound in search of a title.
                let sql = "SELECT rowid FROM search WHERE search MATCH ? AND rowid >= ? ORDER BY rowid";
                let in_title = self.numbers(sql, (format!("title : ({query})"), oldest))?;
                numbers.sort_by_key(|number| in_title.binary_search(number).is_err());
            } else {
                let sql = "SELECT rowid FROM search WHERE search MATCH ? AND rowid >= ?
                           ORDER BY bm25(search, 4.0, 1.0), rowid DESC";
                numbers = self.numbers(sql, (query, oldest))?;
            }
            return Ok(Matches { numbers, cut, partial });
        }
        Ok(Matches::default())
    }
}

pub(crate) fn update(
    connection: &Connection,
    number: i64,
    old: Option<Text>,
    new: Option<Text>,
) -> Result<()> {
    if old == new {
        return Ok(());
    }
    if old.is_some() {
        connection.prepare_cached("DELETE FROM search WHERE rowid = ?")?.execute([number])?;
    }
    if let Some(text) = new {
        let sql = "INSERT INTO search (rowid, title, body) VALUES (?, ?, ?)";
        connection.prepare_cached(sql)?.execute((number, spaced(&text.title), spaced(&text.body)))?;
    }
    Ok(())
}

impl crate::Tx<'_> {
    /// Call it after a bulk load, or a later small write will stall on merging the index.
    pub fn tidy_search(&mut self) -> Result<()> {
        Ok(self.connection.execute_batch("INSERT INTO search (search) VALUES ('optimize')")?)
    }
}
