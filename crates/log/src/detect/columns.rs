//! Whether a log is a table, and which line names its columns.

use super::sample::each_unit;
use crate::keys::{self, Likelihood};
use crate::limits;
use crate::table::Table;
use crate::units::Framing;

const DELIMITERS: [u8; 4] = *b"\t;,|";

/// The table at the start of `bytes`, if a header line is followed by rows with the same number of cells.
pub fn table(bytes: &[u8], at_end: bool) -> Option<Table> {
    let with_delimiter = |delimiter| {
        let mut rows = Vec::new();
        each_unit(bytes, at_end, Framing::Rows(delimiter), |unit, _| {
            rows.push(unit.text.to_vec());
            rows.len() < 2 * limits::TITLE_LINES
        });
        // There may be a title above the header, and a line of units below it.
        let tables =
            (0..rows.len().min(limits::TITLE_LINES)).filter_map(|index| headed_by(&rows, index, delimiter));
        tables.min_by_key(|table| table.names.iter().map(|name| keys::likelihood(name)).min())
    };
    DELIMITERS.into_iter().filter_map(with_delimiter).rev().max_by_key(|table| table.names.len())
}

fn headed_by(rows: &[Vec<u8>], index: usize, delimiter: u8) -> Option<Table> {
    let table = Table::with_header(&rows[index], delimiter)?;
    let widths = |rows: &[Vec<u8>]| -> Vec<usize> {
        // A spreadsheet pads a title to the table's width.
        let is_row =
            |row: &&Vec<u8>| Table::has_values(row) && table.cells(row).skip(1).any(|cell| !cell.is_empty());
        rows.iter().filter(is_row).map(|row| table.width_of(row)).collect()
    };
    let (above, below, width) = (widths(&rows[..index]), widths(&rows[index + 1..]), table.names.len());
    let is_short = |name: &[u8]| name.split(|&byte| byte == b'_').count() <= 2;
    let has_time =
        table.names.iter().any(|name| is_short(name) && keys::likelihood(name) != Likelihood::Unlikely);
    // A title, or a line that continues a record, can have commas too.
    let fits = below.iter().filter(|&&other| other == width).count() * 2 > below.len();
    (fits && !above.contains(&width) && (has_time || width > 2)).then_some(table)
}
