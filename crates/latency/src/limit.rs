//! Conditions on which a script should fail.

use std::str::FromStr;

use syncline_align::Unit;
use syncline_event::text::{counted, grouped};
use syncline_timeline::{Error, Length};

use crate::{Figure, Group, Report};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Limit {
    /// `p99>2ms`.
    Above(Figure, Length),
    /// `p99>+10%`, against a baseline.
    Grown(Figure, f64),
    /// `count<300`.
    Fewer(u64),
    /// `count>300`.
    More(u64),
    Lost,
    Incomplete,
}

impl FromStr for Limit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase().replace(" over ", ">").replace(' ', "");
        let wrong = || {
            "expected a condition such as p99>2ms, p99>+10%, count<300, lost or incomplete. \
             The figures are total, mean, median, p90, p99, p99.9 and max"
                .to_owned()
        };
        let Some((name, value)) = text.split_once(['<', '>']) else {
            return [("lost", Self::Lost), ("incomplete", Self::Incomplete)]
                .into_iter()
                .find_map(|(word, limit)| (word == text).then_some(limit))
                .ok_or_else(wrong);
        };
        if name == "count" {
            let count = value.parse().map_err(|_| wrong())?;
            return Ok(if text.contains('<') { Self::Fewer(count) } else { Self::More(count) });
        }
        let name = name.replace("p50", "median").replace("p999", "p99.9");
        let figure =
            Figure::ALL.into_iter().find(|it| it.name() == name && !text.contains('<')).ok_or_else(wrong)?;
        match value.strip_suffix('%').map(|percent| percent.strip_prefix('+')?.parse::<f64>().ok()) {
            Some(percent) => {
                percent.filter(|it| it.is_finite()).map(|it| Self::Grown(figure, it)).ok_or_else(wrong)
            }
            None => Ok(Self::Above(figure, value.parse()?)),
        }
    }
}

impl Limit {
    /// A sentence for each group that exceeds it.
    pub fn breaches(
        self,
        report: &Report,
        baseline: Option<&Report>,
        unit: Unit,
    ) -> Result<Vec<String>, Error> {
        let length = |length: u64| unit.length(length as f64);
        let each = |breach: &dyn Fn(&Group) -> Option<String>| {
            let named = |group: &Group, text| {
                if group.name.is_empty() { text } else { format!("{}: {text}", group.name) }
            };
            report.groups.iter().filter_map(|group| Some(named(group, breach(group)?))).collect()
        };
        let counts = |is_breach: &dyn Fn(u64) -> bool, side: &str, limit: u64| {
            each(&|Group { lengths, .. }| {
                is_breach(lengths.count)
                    .then(|| format!("the count is {}, {side} {}.", grouped(lengths.count), grouped(limit)))
            })
        };
        Ok(match self {
            Self::Above(figure, limit) => {
                let limit = limit.in_unit(unit)?.max(0) as u64;
                each(&|group| {
                    let value = group.lengths.figure(figure);
                    (value > limit)
                        .then(|| format!("{} is {}, over {}.", figure.name(), length(value), length(limit)))
                })
            }
            Self::Grown(figure, percent) => {
                let baseline = baseline.ok_or_else(|| Error::usage("a limit in percent needs --baseline"))?;
                each(&|group| {
                    let [before, after] =
                        [baseline.group(&group.name)?, group].map(|it| it.lengths.figure(figure));
                    (after as f64 > before as f64 * (1.0 + percent / 100.0)).then(|| {
                        format!(
                            "{} rose from {} to {}, by more than {percent}%.",
                            figure.name(),
                            length(before),
                            length(after)
                        )
                    })
                })
            }
            Self::Fewer(limit) => counts(&|count| count < limit, "under", limit),
            Self::More(limit) => counts(&|count| count > limit, "over", limit),
            Self::Lost => Vec::from_iter(
                (report.losses > 0)
                    .then(|| format!("events were lost in {}.", counted(report.losses, "place"))),
            ),
            Self::Incomplete => {
                let count = report.incomplete.total();
                Vec::from_iter(
                    (count > 0)
                        .then(|| format!("{} could not be measured.", counted(count, report.spans.noun()))),
                )
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_are_read_as_people_type_them() {
        assert_eq!("P99.9 over 2 ms".parse(), Ok(Limit::Above(Figure::P999, Length::Nanoseconds(2_000_000))));
        assert_eq!("p50 > +10%".parse(), Ok(Limit::Grown(Figure::Median, 10.0)));
        assert_eq!("count<3".parse(), Ok(Limit::Fewer(3)));
        for wrong in ["p98>1ms", "p99<1ms", "p99>10%", "p99>2", "", "count>x"] {
            assert!(wrong.parse::<Limit>().is_err(), "{wrong}");
        }
    }
}
