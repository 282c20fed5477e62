//! Messages that mention options, for readers who know those options by different names.
//!
//! Every crate words a message once, and writes an option in it as the command's flag: `--log-tz`. Users of the
//! library and of Python know that option as `log_tz`, so that is what a [`Message`] displays.

use std::fmt::{self, Display};
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The flags of the options that the library has too. Any other flag in a message is another program's.
const FLAGS: &str = "after|around|before|blind|by|cpu|date-order|event|filter|force|format|from|grep|kallsyms|key|\
    log-clock|log-date|log-tz|log-unit|log-year|machine|max-drift|max-error|name|offset|pair|rate|reference|\
    same-clock|skip-event|symfs|thread|time tod|time-format|timers|to|tz|vcpu";

/// A quotation in backticks, or a word that starts like a flag.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"`([^`]*)`|(?:^|\B)--(time tod|[a-z][a-z-]*)").expect("the pattern is valid")
});

/// An error or a notice for the user. It is displayed with the library's names for options.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message(String);

impl Message {
    /// The text as the `syncline` command prints it, with `--log-tz` in place of `log_tz`.
    pub fn with_flags(&self) -> &str {
        &self.0
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(text)
    }
}

impl Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&respelled(&self.0, &[]))
    }
}

/// Flags, each with the name of the option that stands for it where that is not the usual name.
pub(crate) type Names<'a> = &'a [(&'a str, &'a str)];

/// `text` with the name of an option in place of each flag.
pub(crate) fn respelled(text: &str, names: Names<'_>) -> String {
    let respell = |mention: &Captures<'_>| {
        let respelled = match mention.get(1) {
            // This quotes the user's own pattern.
            Some(quoted) if text[..quoted.start()].ends_with("matches `") => None,
            Some(quoted) => quoted_option(quoted.as_str(), names),
            None => option(&mention[2], names),
        };
        respelled.unwrap_or_else(|| mention[0].into())
    };
    MENTION.replace_all(text, respell).into_owned()
}

/// `--rate web.dat=FREQUENCY` is an option with its value, and `perf record --threads` is not.
fn quoted_option(quoted: &str, names: Names<'_>) -> Option<String> {
    let call = quoted.strip_prefix("--")?;
    option(call, names).or_else(|| {
        let (flag, value) = call.split_once(' ')?;
        Some(format!("{} ({value})", option(flag, names)?))
    })
}

fn option(flag: &str, names: Names<'_>) -> Option<String> {
    FLAGS.split('|').any(|known| known == flag).then(|| match flag {
        _ if let Some((_, name)) = names.iter().find(|(its, _)| *its == flag) => format!("`{name}`"),
        "from" => "`since`".into(),
        "to" => "`until`".into(),
        "time tod" => "each event's time of day".into(),
        _ => format!("`{}`", flag.replace('-', "_")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(text: &str) -> String {
        Message::from(text.to_owned()).to_string()
    }

    #[test]
    fn flags_become_the_names_of_options() {
        assert_eq!(shown("--from is later than --to"), "`since` is later than `until`");
        assert_eq!(shown("Check --log-tz (or --log-year)."), "Check `log_tz` (or `log_year`).");
        assert_eq!(shown("give `--vcpu` or `--offset a.dat=TIME`."), "give `vcpu` or `offset` (a.dat=TIME).");
        assert_eq!(shown("and use --time tod."), "and use each event's time of day.");
    }

    #[test]
    fn other_programs_flags_and_file_names_stay() {
        for text in [
            "record with `trace-cmd record --date`",
            "no log line matches `ran with --force`",
            "no log line matches `--force`",
            "It was recorded with --threads",
            "run--name.dat: No such file",
        ] {
            assert_eq!(shown(text), text);
        }
    }
}
