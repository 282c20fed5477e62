//! Which files a name in an option stands for.

use std::fs;
use std::path::Path;

/// The indices of the `paths` that are `name` or lie under it.
pub fn at_or_under(paths: &[&Path], name: &str) -> Vec<usize> {
    let real = fs::canonicalize(name).ok();
    let is_under = |path| {
        real.as_ref().is_some_and(|real| fs::canonicalize(path).is_ok_and(|path| path.starts_with(real)))
    };
    (0..paths.len())
        .filter(|&index| !name.is_empty() && paths[index].starts_with(name) || is_under(paths[index]))
        .collect()
}

/// The indices of the `paths` that end in `name`, or whose folders do.
pub fn ending_in(paths: &[&Path], name: &str) -> Vec<usize> {
    let has_ending = |path: &Path| !name.is_empty() && path.ancestors().any(|path| path.ends_with(name));
    (0..paths.len()).filter(|&index| has_ending(paths[index])).collect()
}

/// For each of the `paths`, the last of the `values` that names it.
pub(crate) fn assign<T: Copy>(paths: &[&Path], values: &[(String, T)]) -> Vec<Option<T>> {
    let mut assigned = vec![None; paths.len()];
    for (name, value) in values {
        let exact = at_or_under(paths, name);
        for index in if exact.is_empty() { ending_in(paths, name) } else { exact } {
            assigned[index] = Some(*value);
        }
    }
    assigned
}
