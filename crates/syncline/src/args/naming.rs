//! How an option names an input.

use std::path::Path;

use anyhow::{Result, bail};
use syncline_event::{Domain, Input};
use syncline_input::naming::{at_or_under, ending_in};

/// The inputs that `name` stands for: those at or under that path, or else the one whose path ends so.
fn all(inputs: &[Input], option: &str, name: &str) -> Result<Vec<usize>> {
    let paths: Vec<&Path> = inputs.iter().map(|input| &*input.path).collect();
    let under = at_or_under(&paths, name);
    let is_named = |index: &usize| {
        inputs[*index].name == name || inputs[*index].label() == name || under.contains(index)
    };
    let exact: Vec<usize> = (0..inputs.len()).filter(is_named).collect();
    if !exact.is_empty() {
        return Ok(exact);
    }
    let by_ending = ending_in(&paths, name);
    match &by_ending[..] {
        [] => {
            bail!("{option}: `{name}` is none of the inputs, which are {}", listed(inputs, 0..inputs.len()))
        }
        found if is_one_file(inputs, found) => Ok(by_ending),
        found => bail!("{option}: `{name}` could be any of {}", listed(inputs, found.iter().copied())),
    }
}

/// The one input that `name` stands for. Of a folder's, that is its kernel trace; of a file's, the first.
pub fn one(inputs: &[Input], option: &str, name: &str) -> Result<usize> {
    let found = all(inputs, option, name)?;
    let kernels: Vec<usize> =
        found.iter().copied().filter(|&index| inputs[index].about().domain == Domain::Kernel).collect();
    let chosen = [&found, &kernels].into_iter().find(|indices| is_one_file(inputs, indices));
    match chosen {
        Some(indices) => Ok(indices[0]),
        None => bail!("{option}: `{name}` could be any of {}", listed(inputs, found)),
    }
}

/// Each value, with every input that its name stands for.
pub fn for_each<T: Clone>(inputs: &[Input], option: &str, given: &[(String, T)]) -> Result<Vec<(usize, T)>> {
    let mut values = Vec::new();
    for (name, value) in given {
        values.extend(all(inputs, option, name)?.into_iter().map(|index| (index, value.clone())));
    }
    Ok(values)
}

/// The value that names `input`, or else the one that names none.
pub fn last_for<T: Clone>(
    inputs: &[Input],
    input: usize,
    option: &str,
    values: &[(Option<String>, T)],
) -> Result<Option<T>> {
    let named: Vec<_> =
        values.iter().filter_map(|(name, value)| Some((name.clone()?, value.clone()))).collect();
    let own = for_each(inputs, option, &named)?.into_iter().rfind(|(index, _)| *index == input);
    let general = values.iter().rfind(|(name, _)| name.is_none()).map(|(_, value)| value.clone());
    Ok(own.map(|(_, value)| value).or(general))
}

fn is_one_file(inputs: &[Input], indices: &[usize]) -> bool {
    indices
        .first()
        .is_some_and(|&first| indices.iter().all(|&index| inputs[index].path == inputs[first].path))
}

fn listed(inputs: &[Input], indices: impl IntoIterator<Item = usize>) -> String {
    indices.into_iter().map(|index| inputs[index].label()).collect::<Vec<_>>().join(", ")
}
