//! Which orders of day, month and year fit all of a log's numeric dates.

use crate::date::DateOrder;
use crate::header::Header;
use crate::layout::Layout;
use crate::notation::Notation;
use crate::spelling::Spelling;
use crate::written::{DAY, Day, Written};

pub struct Orders {
    /// The most likely order first. Each has a flag for whether it has ever given a different date from the first.
    fitting: Vec<(DateOrder, bool)>,
    previous: Option<Written>,
}

impl Orders {
    /// The orders that a log with this layout can have. Logcat's order is fixed, whatever is `stated`.
    pub fn of(layout: &Layout, stated: Option<DateOrder>) -> Self {
        match stated {
            _ if layout.header == Header::Logcat => Self::new([DateOrder::MonthDayYear]),
            Some(order) => Self::new([order]),
            None if layout.notation == Notation::Known(Spelling::Packed) => {
                Self::new(DateOrder::ALL.into_iter().rev())
            }
            None => Self::new(DateOrder::ALL),
        }
    }

    fn new(orders: impl IntoIterator<Item = DateOrder>) -> Self {
        Self { fitting: orders.into_iter().map(|order| (order, false)).collect(), previous: None }
    }

    /// Those that are left, for a new pass.
    pub fn restarted(&self) -> Self {
        Self::new(self.fitting.iter().map(|(order, _)| *order))
    }

    pub fn likeliest(&self) -> Option<DateOrder> {
        self.fitting.first().map(|(order, _)| *order)
    }

    pub fn is_ambiguous(&self) -> bool {
        self.fitting.iter().any(|(_, differs)| *differs)
    }

    /// Drops the orders that the next record's date rules out.
    pub fn narrow(&mut self, written: &Written) {
        let Day::Unordered { mark, third, .. } = written.day else { return };
        let previous = self.previous.replace(*written);
        if previous.is_some_and(|previous| previous.day == written.day) {
            return;
        }
        self.fitting.retain(|(order, _)| order.resolve(written.day).is_some());
        // Where dates are written with points, the month never comes first.
        self.prefer(|order| {
            mark != b'.'
                || order == DateOrder::DayMonthYear
                || (order == DateOrder::YearMonthDay && third.is_some())
        });
        if let Some(previous) =
            previous.filter(|previous| previous.nanoseconds - written.nanoseconds > DAY / 2)
        {
            self.prefer(|order| is_next_day(order.resolve(previous.day), order.resolve(written.day)));
        }
        let date = self.likeliest().and_then(|order| order.resolve(written.day));
        // As in ISO 8601 and logcat, unless the dates show otherwise.
        let is_month_first = mark == b'-' && third.is_none();
        for (order, differs) in &mut self.fitting {
            *differs |= !is_month_first && order.resolve(written.day) != date;
        }
    }

    fn prefer(&mut self, is_likely: impl Fn(DateOrder) -> bool) {
        if self.fitting.iter().any(|(order, _)| is_likely(*order)) {
            self.fitting.retain(|(order, _)| is_likely(*order));
        }
    }
}

fn is_next_day(earlier: Option<Day>, later: Option<Day>) -> bool {
    match (earlier, later) {
        (Some(Day::Known(earlier)), Some(Day::Known(later))) => {
            earlier.tomorrow().is_ok_and(|next| next == later)
        }
        (Some(Day::NoYear { month, day }), later) => later == Some(Day::NoYear { month, day: day + 1 }),
        _ => false,
    }
}
