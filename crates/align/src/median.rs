//! The middle of some values.

/// The upper of the two middle ones, if their count is even.
pub(crate) fn median<T: Copy + PartialOrd>(mut values: Vec<T>) -> Option<T> {
    let middle = Some(values.len() / 2).filter(|_| !values.is_empty())?;
    Some(
        *values
            .select_nth_unstable_by(middle, |a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal))
            .1,
    )
}
