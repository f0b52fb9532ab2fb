//! Aligned columns. Every cell is made inert here, so recorded text cannot drive the terminal.

use std::borrow::Cow;
use std::fmt;
use std::io::IsTerminal;

use anstyle::Style;
use leftoff_ledger::{Id, Time};
use leftoff_work::text;
use unicode_width::UnicodeWidthStr;

use crate::output::{DIM, ID, ago};

pub const CELL_BYTES_MAX: usize = 200;
/// With less room than this, a long cell moves to a line of its own.
const WRAPPED_WIDTH_MIN: usize = 30;

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
    screen_width: Option<usize>,
}

#[derive(Default)]
struct Row {
    cells: Vec<(String, Style)>,
    /// Lines under the row, which start at its second column.
    below: Vec<(String, Style)>,
}

impl Table {
    pub fn row(&mut self) -> &mut Self {
        self.rows.push(Row::default());
        self
    }

    pub fn styled(&mut self, cell: impl AsRef<str>, style: Style) -> &mut Self {
        self.rows
            .last_mut()
            .into_iter()
            .for_each(|row| row.cells.push((text::line(cell.as_ref(), CELL_BYTES_MAX), style)));
        self
    }

    pub fn text(&mut self, cell: impl AsRef<str>) -> &mut Self {
        self.styled(cell, Style::new())
    }

    pub fn id(&mut self, id: Id) -> &mut Self {
        self.styled(id.short(), ID)
    }

    pub fn time(&mut self, at: Time) -> &mut Self {
        self.styled(ago(at), DIM)
    }

    pub fn below(&mut self, line: impl AsRef<str>, style: Style) -> &mut Self {
        self.rows
            .last_mut()
            .into_iter()
            .for_each(|row| row.below.push((text::line(line.as_ref(), 2 * CELL_BYTES_MAX), style)));
        self
    }

    /// The table, with each row's last cell wrapped to the terminal. A pipe gets one line a row.
    pub fn fitted(mut self) -> String {
        self.screen_width = std::io::stdout().is_terminal().then(textwrap::termwidth);
        self.to_string()
    }

    /// Where the lines of a last cell start, and the lines. `None` if it fits at `column`.
    fn wrapped<'a>(&self, cell: &'a str, column: usize, indent: usize) -> Option<(usize, Vec<Cow<'a, str>>)> {
        let screen = self.screen_width.filter(|screen| column + cell.width() > *screen)?;
        let start = [column, indent].into_iter().find(|start| start + WRAPPED_WIDTH_MIN <= screen)?;
        Some((start, textwrap::wrap(cell, screen - start)))
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let width = |column: usize| {
            self.rows.iter().filter_map(|row| Some(row.cells.get(column)?.0.width())).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..columns).map(width).collect();
        let indent = widths.first().map_or(0, |width| width + 2);
        for row in &self.rows {
            let last = row.cells.iter().rposition(|(cell, _)| !cell.is_empty());
            let (mut column, mut written) = (0, 0);
            let cells = row.cells.iter().zip(&widths).enumerate().filter(|(_, (_, width))| **width > 0);
            for (index, ((cell, style), width)) in cells {
                let wrapped = (Some(index) == last).then(|| self.wrapped(cell, column, indent)).flatten();
                if let Some((start, lines)) = wrapped {
                    for (number, line) in lines.iter().enumerate() {
                        let goes_on = number == 0 && start == column;
                        let (line_end, pad) = if goes_on { ("", column - written) } else { ("\n", start) };
                        write!(formatter, "{line_end}{:pad$}{style}{line}{style:#}", "")?;
                    }
                } else if !cell.is_empty() {
                    write!(formatter, "{:pad$}{style}{cell}{style:#}", "", pad = column - written)?;
                    written = column + cell.width();
                }
                column += width + 2;
            }
            writeln!(formatter)?;
            // These are often commands, which a line break would spoil for pasting.
            row.below
                .iter()
                .try_for_each(|(line, style)| writeln!(formatter, "{:indent$}{style}{line}{style:#}", ""))?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_screen(width: usize) -> String {
        let mut table = Table { screen_width: Some(width), ..Table::default() };
        table.row().text("id").text("in_progress").text("Retry the refund three times with jitter").text("");
        table.row().text("id").text("open").text("Short");
        table.to_string()
    }

    #[test]
    fn a_long_last_cell_wraps_in_its_column_or_moves_below() {
        let short = "id  open         Short\n";
        assert_eq!(
            on_screen(57),
            format!("id  in_progress  Retry the refund three times with jitter\n{short}")
        );
        assert_eq!(
            on_screen(50),
            format!("id  in_progress  Retry the refund three times with\n{:17}jitter\n{short}", "")
        );
        assert_eq!(
            on_screen(40),
            format!("id  in_progress\n    Retry the refund three times with\n    jitter\n{short}")
        );
        assert_eq!(on_screen(0), on_screen(57));
    }
}
