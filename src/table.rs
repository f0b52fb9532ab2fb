//! Aligned columns. Every cell is made inert here, so recorded text cannot drive the terminal.

use std::fmt;

use anstyle::Style;
use leftoff_ledger::{Id, Time};
use leftoff_work::text;
use unicode_width::UnicodeWidthStr;

use crate::output::{DIM, ID, ago};

const CELL_BYTES_MAX: usize = 200;

#[derive(Default)]
pub struct Table {
    rows: Vec<Row>,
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
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        let width = |column: usize| {
            self.rows.iter().filter_map(|row| Some(row.cells.get(column)?.0.width())).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..columns).map(width).collect();
        for row in &self.rows {
            let mut pad = 0;
            for ((cell, style), width) in row.cells.iter().zip(&widths).filter(|(_, width)| **width > 0) {
                if !cell.is_empty() {
                    write!(formatter, "{:pad$}{style}{cell}{style:#}", "")?;
                    pad = 0;
                }
                pad += width - cell.width() + 2;
            }
            writeln!(formatter)?;
            let indent = widths.first().map_or(0, |width| width + 2);
            row.below
                .iter()
                .try_for_each(|(line, style)| writeln!(formatter, "{:indent$}{style}{line}{style:#}", ""))?;
        }
        Ok(())
    }
}
