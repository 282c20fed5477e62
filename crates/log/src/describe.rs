//! Builds a log's description and notices from its layout and its index.

use syncline_event::text::counted;
use syncline_event::{
    About, Calendar, Clock, ClockKind, Dating, Domain, EventKind, Format, SortShort, Zoning,
};

use crate::agreed::Agreed;
use crate::fields::COMMON_FIELDS;
use crate::header::Header;
use crate::index::{Index, Lines};
use crate::layout::{Anchor, Layout};
use crate::members::Structure;
use crate::notation::Notation;
use crate::spelling::Spelling;
use crate::written::Day;
use crate::{Options, limits};

const ONE_BOOT: &str = "its lines are from one boot, although it marks another. `journalctl -b` selects one";
const ONE_CLOCK: &str =
    "one clock stamped all of its boots, although they overlap in time. `journalctl -b` selects one";
const ONE_ZONE: &str = "all of its lines are in one time zone, although they keep going back by the offset of a zone. Give each writer's lines as a file";
const ONE_MACHINE: &str = "its writers have one clock, although the lines of one keep coming after later lines of another. If they are on one machine, name it with --name";
const MINUTES: &str = "its minutes are right, although its seconds start again and its minutes never change";
const GUESSED_HOUR: &str =
    "its times in the hour that repeats when daylight saving ends are from the first of the two hours";

/// The clocks that a program can stamp its lines with, by the names that users give them.
pub const CLOCKS: [(&str, ClockKind); 6] = [
    ("realtime", ClockKind::Realtime),
    ("monotonic", ClockKind::Monotonic),
    ("boot", ClockKind::Boot),
    ("raw", ClockKind::MonotonicRaw),
    ("tai", ClockKind::Tai),
    ("perf", ClockKind::Perf),
];

pub fn about(layout: &Layout, index: &Index, options: &Options) -> About {
    let mut about = About::new(Format::Log, Domain::Log, clock(layout, index));
    about.format_detail = detail(layout);
    let host = index.host(options.machine_is_named);
    about.machine.hostname = host.text();
    let is_boot_id = |id: &String| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    about.machine.boot_id = index.boot_id.text().filter(is_boot_id).map(|id| id.to_ascii_lowercase());
    if about.machine.boot_id.is_some() {
        about.declared.readings = index.pairs.readings();
    }
    about.declared.labels = if host.is_absent() { index.hosts.labels() } else { Vec::new() };
    about.declared.steady_runs = index.pairs.steady_runs();
    let has_no_name = host.is_absent() && !options.machine_is_named;
    about.declared.doubt = (host == Agreed::Differs)
        .then_some("the clocks of all the hosts in its lines agree")
        .or(index.boots.overlap().then_some(ONE_CLOCK))
        .or((index.has_reboot && index.day == Some(Day::Origin)).then_some(ONE_BOOT))
        .or(index.zone_changes.are_evident().then_some(ONE_ZONE))
        .or((has_no_name && (index.lagging_writers.are_evident() || index.lagging_words.are_evident()))
            .then_some(ONE_MACHINE))
        .or(index.minute_wrap.is_evident().then_some(MINUTES))
        .or(index.stamp_builder.guessed_hour.then_some(GUESSED_HOUR))
        .or(index
            .hour_wrap
            .line()
            .map(|_| "it uses a 24-hour clock, although it looks like a 12-hour clock"));
    about.declared.calendar = calendar(index);
    about.declared.written_zone = index.zone.time_zone();
    let is_dockers = ["log", "stream"].iter().all(|key| index.keys.contains_key(key.as_bytes()));
    about.declared.relayed = layout.header.is_relayed() || layout.is_journal() || is_dockers;
    about.declared.reversals = index.disorder.steps().collect();
    about.declared.steps.clone_from(&index.uptimes.steps);
    about.declared.steps.sort_short_by_key(|step| step.after);
    about.declared.boot_time = index.boot_time;
    // bpftrace prints whole numbers.
    about.declared.has_kernel_stamps = matches!(layout.header, Header::PerfTrace | Header::Timehist)
        || layout.notation == Notation::Known(Spelling::Count);
    about.kinds =
        vec![EventKind { system: String::new(), name: "log".into(), fields: fields(layout, index) }];
    about.notices = notices(index, about.declared.calendar);
    about.declared.unit_is_guessed = layout.guesses_unit();
    if layout.notation == Notation::Known(Spelling::Count) {
        about.notices.push(
            "Whole numbers were read as its timestamps. If that is right, give their unit with --log-unit."
                .into(),
        );
    }
    let is_number = layout.notation.is(Spelling::is_number) && !layout.is_journal();
    let names_no_clock = is_number || about.clock.kind == ClockKind::Unknown;
    if let Some(kind) = options.clock.or(options.default_clock.filter(|_| names_no_clock)) {
        state_clock(kind, index, &mut about);
    } else if options.default_clock.is_some_and(|kind| kind != about.clock.kind) {
        about
            .notices
            .push("The format of its timestamps already shows their clock, so --log-clock was ignored. To override that, write --log-clock INPUT=CLOCK.".into());
    }
    about
}

fn state_clock(kind: ClockKind, index: &Index, about: &mut About) {
    let name = CLOCKS.iter().find(|(_, named)| *named == kind).map_or("stated", |(name, _)| name);
    (about.clock.name, about.clock.kind) = (name.into(), kind);
    if !matches!(kind, ClockKind::Realtime | ClockKind::Tai) {
        about.declared.calendar = None;
    } else if index.day == Some(Day::Epoch) {
        // Only one unit makes such a number a date of this century.
        about.declared.unit_is_guessed = false;
    }
}

fn detail(layout: &Layout) -> String {
    let spelling = match &layout.notation {
        Notation::Known(spelling) => spelling.name(),
        Notation::Custom(format) => format,
    };
    match &layout.anchor {
        Anchor::Member(Structure::Export, _) => "journal export".into(),
        _ if layout.is_journal() => "journal JSON".into(),
        Anchor::Member(Structure::Table(_), _) => format!("table, {spelling}"),
        Anchor::Member(..) => format!("JSON, {spelling}"),
        Anchor::Column { .. } | Anchor::Key(_) => format!("text, {spelling}"),
    }
}

fn clock(layout: &Layout, index: &Index) -> Clock {
    let resolution = index.precision.resolution();
    let (name, kind) = match (index.day, &layout.notation) {
        (Some(Day::Origin), Notation::Known(Spelling::Uptime)) if layout.header == Header::Syslog => {
            ("monotonic", ClockKind::Monotonic)
        }
        (
            Some(Day::Origin),
            Notation::Known(Spelling::Count | Spelling::Number(_) | Spelling::Elapsed | Spelling::Suffixed),
        ) => ("unknown", ClockKind::Unknown),
        (Some(Day::Origin), _) if matches!(layout.header, Header::Tagged | Header::Collected) => {
            ("seconds", ClockKind::Unknown)
        }
        // The kernel prints six decimals. Programs that copy its brackets, such as Xorg, print three.
        (Some(Day::Origin), Notation::Known(Spelling::Uptime | Spelling::Kmsg)) if resolution < 1_000_000 => {
            ("printk", ClockKind::Perf)
        }
        (Some(Day::Origin), _) => ("seconds", ClockKind::Unknown),
        _ => ("realtime", ClockKind::Realtime),
    };
    Clock { resolution, rounding: index.precision.rounding(), ..Clock::nanoseconds(name, kind) }
}

fn calendar(index: &Index) -> Option<Calendar> {
    let date = match index.day? {
        Day::Epoch | Day::Origin => return None,
        _ if index.orders.is_ambiguous() => Dating::AmbiguousOrder,
        Day::NoYear { .. } => Dating::NoYear { first_year: index.convention.first_year },
        Day::Missing => Dating::NoDate,
        Day::Known(_) | Day::Unordered { .. } => Dating::Written,
    };
    let zone = match (index.zoned.count, index.unzoned.count) {
        (_, 0) => Zoning::Written,
        (0, _) => Zoning::Missing,
        _ => Zoning::Mixed,
    };
    (date != Dating::Written || zone != Zoning::Written).then_some(Calendar { zone, date })
}

fn fields(layout: &Layout, index: &Index) -> Vec<String> {
    let mut keys: Vec<_> = index.keys.iter().collect();
    keys.sort_short_by_key(|(_, rank)| **rank);
    let keys = keys.into_iter().map(|(key, _)| String::from_utf8_lossy(key).into_owned());
    let is_time =
        |key: &str| layout.stamp_key().is_some_and(|time| key.as_bytes().eq_ignore_ascii_case(time));
    let others = keys.filter(|key| !COMMON_FIELDS.contains(&key.as_str()) && !is_time(key));
    COMMON_FIELDS.map(String::from).into_iter().chain(others).collect()
}

fn notices(index: &Index, calendar: Option<Calendar>) -> Vec<String> {
    let which = |lines: Lines| match lines.count {
        1 => format!("line {}", lines.first),
        count => format!("line {} and {}", lines.first, counted(count - 1, "other")),
    };
    let mut notices = Vec::new();
    if let Some(line) = index.cut_line {
        notices.push(format!("The file was cut short in line {line}; the records before it were read."));
    }
    if index.strays.count > 0 {
        notices.push(format!(
            "The time is missing, impossible or written another way on {}; each such line was read as part of the record before it.",
            which(index.strays)
        ));
    }
    if index.skipped.count > 0 {
        notices.push(format!(
            "The time is written another way on {}, which is before the first record and was skipped.",
            which(index.skipped)
        ));
    }
    if index.setbacks.count > 0 {
        let doubt = if index.day == Some(Day::Origin) { "several boots" } else { "more than one year" };
        notices.push(format!(
            "The time jumps far backwards on {}. The log may cover {doubt}.",
            which(index.setbacks)
        ));
    }
    if let Some(line) = index.hour_wrap.line() {
        notices.push(format!(
            "Its hours start again on line {line} and never pass 12. If it has a 12-hour clock with no AM or PM, some times are 12 hours off."
        ));
    }
    if !index.convention.applies_zones {
        notices.push("Its time zone is ambiguous or needs a year, so its times were read as having no zone. Give the zone with --log-tz.".into());
    }
    if let Some(decimals) = index.convention.unpadded {
        notices.push(format!(
            "Its fractions of a second lack their leading zeros, and were padded to {decimals} digits."
        ));
    }
    if index.stamp_builder.guessed_hour {
        notices.push(format!("It was assumed that {GUESSED_HOUR}."));
    }
    if calendar.is_some_and(|calendar| calendar.zone == Zoning::Mixed) {
        notices.push(format!(
            "The time has no zone on {}, unlike the rest, and was read as if in UTC.",
            which(index.unzoned)
        ));
    }
    if calendar.is_some_and(|calendar| calendar.date == Dating::AmbiguousOrder) {
        notices.push(format!(
            "The dates were read as {}, but another order fits too; say which with --date-order.",
            index.convention.order.name()
        ));
    }
    if matches!(index.boot_id, Agreed::Partly(_) | Agreed::Differs) && !index.pairs.readings().is_empty() {
        notices.push("The entries are not all of one boot, so their monotonic times are not used; `journalctl -b` selects one boot.".into());
    }
    if index.precision.has_faulty_fractions() {
        notices.push(
            "The fractions of its seconds seem to be printed wrongly, so each time can be a second off."
                .into(),
        );
    }
    if index.keys.len() == limits::KEYS {
        notices.push(format!("Only the first {} distinct keys are fields.", limits::KEYS));
    }
    notices
}
