//! Columns of text.

use syncline_event::text::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Align {
    Left,
    Right,
}

/// A column that is empty in every row is left out, heading and all.
#[derive(Default)]
pub(super) struct Table {
    columns: Vec<(Align, Vec<String>)>,
}

impl Table {
    pub fn column(&mut self, align: Align, heading: &str, cells: impl IntoIterator<Item = String>) {
        let cells = [heading.into()].into_iter().chain(cells);
        let cells: Vec<String> = cells.map(|cell| printable(&cell).replace('\t', "\\t")).collect();
        if cells[1..].iter().any(|cell| !cell.is_empty()) {
            self.columns.push((align, cells));
        }
    }

    /// Writes an empty line and the table, and says how many rows were left `unshown`.
    pub fn write(&self, unshown: usize, out: &mut String) {
        let Some((_, first)) = self.columns.first() else { return };
        let width = |cells: &[String]| cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = self.columns.iter().map(|(_, cells)| width(cells)).collect();
        out.push('\n');
        for row in 0..first.len() {
            let cells = self.columns.iter().zip(&widths).map(|((align, cells), &width)| match align {
                Align::Left => format!("  {:<width$}", cells[row]),
                Align::Right => format!("  {:>width$}", cells[row]),
            });
            *out += cells.collect::<String>().trim_end();
            out.push('\n');
        }
        if unshown > 0 {
            *out += &format!("  and {unshown} more\n");
        }
    }
}
