//! A report's words and tables, for a terminal or a page to lay out.

use std::fmt::{self, Display};

use syncline_event::table::Table;

#[derive(Default)]
pub struct Document {
    pub summary: String,
    /// One for each machine.
    pub sections: Vec<Section>,
    /// A row for each of the report's stalls, in their order.
    pub stalls: Table,
    /// A sentence on each thing that the traces lack.
    pub missing: Vec<String>,
}

pub struct Section {
    pub heading: String,
    pub tables: Vec<Table>,
}

impl Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary)?;
        for section in &self.sections {
            writeln!(f, "\n{}", section.heading)?;
            section.tables.iter().try_for_each(|table| table.fmt(f))?;
        }
        if !self.stalls.columns.is_empty() {
            write!(f, "\nLongest stalls\n{}", self.stalls)?;
        }
        if !self.missing.is_empty() {
            writeln!(f, "\nNot known from these traces\n")?;
        }
        self.missing.iter().try_for_each(|sentence| writeln!(f, "  {sentence}"))
    }
}
