//! Columns of text.

use std::fmt::{self, Display};

use crate::text::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
}

/// A column that is empty in every row is left out, heading and all.
#[derive(Default)]
pub struct Table {
    /// The first cell of each is its heading.
    pub columns: Vec<(Align, Vec<String>)>,
    /// How many rows were left out.
    pub unshown: usize,
}

impl Table {
    pub fn column(&mut self, align: Align, heading: &str, cells: impl IntoIterator<Item = String>) {
        let cells = [heading.into()].into_iter().chain(cells);
        let cells: Vec<String> = cells.map(|cell| printable(&cell).replace('\t', "\\t")).collect();
        if cells[1..].iter().any(|cell| !cell.is_empty()) {
            self.columns.push((align, cells));
        }
    }
}

/// After an empty line.
impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((_, first)) = self.columns.first() else { return Ok(()) };
        let width = |cells: &[String]| cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = self.columns.iter().map(|(_, cells)| width(cells)).collect();
        writeln!(f)?;
        for row in 0..first.len() {
            let cells = self.columns.iter().zip(&widths).map(|((align, cells), &width)| match align {
                Align::Left => format!("  {:<width$}", cells[row]),
                Align::Right => format!("  {:>width$}", cells[row]),
            });
            writeln!(f, "{}", cells.collect::<String>().trim_end())?;
        }
        if self.unshown > 0 {
            writeln!(f, "  and {} more", self.unshown)?;
        }
        Ok(())
    }
}
