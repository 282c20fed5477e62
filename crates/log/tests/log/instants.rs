//! Known instants, written in many spellings among decoys, come back exactly or are refused.

use fastrand::Rng;
use jiff::tz::{TimeZone, offset};
use jiff::{SignedDuration, Timestamp, Zoned};
use syncline_event::{Dating, Source, Zoning};

use crate::{lines_of, open};

/// `strftime` formats, where `MONTH` and `HALF` are in some language.
const DATES: [&str; 22] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%Y%m%d",
    "%Y-%-m-%-d",
    "%Y %b %e",
    "%Y-%b-%d",
    "%Y-%j",
    "%Y年%-m月%-d日",
    "%Y. %-m. %-d.",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%-m/%-d/%Y",
    "%d-%m-%y",
    "%y%m%d",
    "%a, %d %b %Y",
    "%A, %B %-d, %Y",
    "%d/%b/%Y",
    "%d%b%Y",
    "%-d. MONTH %Y",
    "%d-MONTH-%Y",
    "%a %F",
];
const TIMES: [&str; 9] = [
    "%TFRACTION",
    "%TFRACTION",
    "%H.%M.%SFRACTION",
    "%-H:%M:%SFRACTION",
    "%I:%M:%SFRACTION %p",
    "%-I:%M:%SFRACTION%P",
    "%-I:%M:%SFRACTION HALF",
    "HALF %-I:%M:%SFRACTION",
    "%-H:%-M:%-SFRACTION",
];
/// With the nanoseconds of their last digit. `MILLI` and `MICRO` have no leading zeros.
const FRACTIONS: [(&str, i64); 12] = [
    ("", 1_000_000_000),
    ("", 1_000_000_000),
    (".%3f", 1_000_000),
    (",%3f", 1_000_000),
    (":%3f", 1_000_000),
    (".%6f", 1000),
    (",%6f", 1000),
    (".%7f", 100),
    ("%.f", 1),
    (".%9f", 1),
    (".%3f,GROUP", 1000),
    (":MILLI", 1_000_000),
];
const ZONES: [&str; 12] =
    ["", "", "", "%:z", "%z", " %z", " %:z", " UTC%:z", " GMT%z", " %:Q", "%:z[%:Q]", " %z %Z"];
/// `<>` is the stamp. `ID`, `LONG`, `SMALL` and `DUE` are decoys.
const LINES: [&str; 18] = [
    "<> INFO paid ID",
    "[<>] [SMALL] due DUE",
    "<>|shop|LONG|took 0.SMALLs",
    "<>\tSMALL\tLONG",
    "WARN <> order LONG is due DUE",
    "ID <> up",
    "web-1  | <> TSval=LONG",
    "shop.log.1.2021-03-04:<> up",
    "10.0.SMALL.1 - - [<>] \"GET /v1.SMALL\" 200 ID",
    "[worker SMALL] (<>) expires=DUE",
    "id=LONG expires=\"DUE\" time=\"<>\" took=0.SMALL",
    r#"{"id":LONG,"expires":"DUE","time":"<>"}"#,
    r#"{"receivedAt":"DUE","timestamp":{"$date":"<>"},"took":0.SMALL}"#,
    r#"{"order":{"id":LONG,"due":"DUE"},"meta":{"loggedAt":"<>"}}"#,
    "id,due,time,status\nLONG,DUE,\"<>\",SMALL",
    "Time;Status;Due\n<>;SMALL;DUE",
    "n\ttimestamp\tid\nSMALL\t<>\tLONG",
    "<> LONG DUE",
];
const MONTHS: [&str; 4] = [
    "Jan Feb Mär Apr Mai Jun Jul Aug Sep Okt Nov Dez",
    "janv. févr. mars avril mai juin juil. août sept. oct. nov. déc.",
    "ene feb mar abr may jun jul ago sep oct nov dic",
    "янв фев мар апр мая июн июл авг сен окт ноя дек",
];
const HALVES: [[&str; 2]; 4] = [["a.m.", "p.m."], ["a. m.", "p. m."], ["上午", "下午"], ["오전", "오후"]];

struct Trial {
    text: String,
    instants: Vec<Zoned>,
    step: i64,
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn trial(random: &mut Rng, format: &str, step: i64, line: &str, zone: &TimeZone) -> Trial {
    let (months, halves) = (pick(random, &MONTHS), pick(random, &HALVES));
    let (names, line) = line.split_once('\n').unwrap_or(("", line));
    let (mut text, mut instants) = (format!("{names}\n"), Vec::new());
    let mut now = Timestamp::from_second(random.i64(1_500_000_000..1_900_000_000)).unwrap();
    let longest_gap = pick(random, &[50_000_000, 3_000_000_000, 3_000_000_000_000]);
    for _ in 0..pick(random, &[3, 12, 60]) {
        now += SignedDuration::from_nanos(random.i64(1..longest_gap));
        let local = now.to_zoned(zone.clone());
        let spelled = format
            .replace("MONTH", months.split(' ').nth(local.month() as usize - 1).unwrap())
            .replace("HALF", halves[usize::from(local.hour() >= 12)])
            .replace("GROUP", &format!("{:03}", local.microsecond()))
            .replace("MILLI", &local.millisecond().to_string())
            .replace("NANO", &local.subsec_nanosecond().to_string());
        let due = now + SignedDuration::from_secs(random.i64(100_000..9_000_000));
        text += &line
            .replace("LONG", &random.u32(1_000_000_000..2_000_000_000).to_string())
            .replace("ID", &random.u32(1..4_000_000).to_string())
            .replace("SMALL", &random.u32(100..600).to_string())
            .replace("DUE", &due.strftime("%FT%TZ").to_string())
            .replace("<>", &local.strftime(&spelled).to_string());
        text.push('\n');
        instants.push(local);
    }
    Trial { text, instants, step }
}

/// Whether it was read, and not refused or left with a question.
fn is_read(Trial { text, instants, step }: &Trial, has_zone: bool) -> bool {
    let Ok(log) = open(text, &Default::default()) else { return false };
    let calendar = log.about().declared.calendar;
    if calendar.is_some_and(|calendar| calendar.date == Dating::AmbiguousOrder) {
        return false;
    }
    let lack = calendar.map(|calendar| (calendar.date, calendar.zone));
    assert_eq!(lack, (!has_zone).then_some((Dating::Written, Zoning::Missing)), "{text}");
    let written = |instant: &Zoned| {
        let shift = if has_zone { 0 } else { i64::from(instant.offset().seconds()) * 1_000_000_000 };
        instant.timestamp().as_nanosecond() as i64 / step * step + shift
    };
    let raw: Vec<i64> = lines_of(&log).iter().map(|line| line.raw).collect();
    assert_eq!(raw, instants.iter().map(written).collect::<Vec<_>>(), "{text}");
    true
}

#[test]
fn dates_come_back_exactly_or_are_refused() {
    const TRIALS: usize = 2000;
    let zones = [
        TimeZone::get("Europe/Berlin").unwrap(),
        TimeZone::get("Asia/Tokyo").unwrap(),
        TimeZone::get("America/New_York").unwrap(),
    ];
    let mut random = Rng::with_seed(14);
    let mut read = 0;
    for _ in 0..TRIALS {
        let (date, (fraction, step), zone) =
            (pick(&mut random, &DATES), pick(&mut random, &FRACTIONS), pick(&mut random, &ZONES));
        let time = pick(&mut random, &TIMES).replace("FRACTION", fraction);
        let format =
            format!("{date}{}{time}{zone}", pick(&mut random, &[" ", " ", " ", ", ", " - ", "_", " at "]));
        let (line, region) = (pick(&mut random, &LINES), &zones[random.usize(..zones.len())]);
        read += usize::from(is_read(&trial(&mut random, &format, step, line, region), !zone.is_empty()));
    }
    assert!(read > TRIALS * 3 / 4, "only {read} were read");
}

#[test]
fn other_stamps_come_back_exactly() {
    const MILLISECOND: i64 = 1_000_000;
    let cases = [
        ("%s", 1000 * MILLISECOND, "<> order LONG", true),
        ("%s%3f", MILLISECOND, "<>,SMALL,LONG", true),
        ("%s.%6f", 1000, "ID@<>:notify LONG", true),
        ("%s,%6f", 1000, "time;id\n<>;LONG", true),
        ("%s%9f", 1, r#"{"id":LONG,"edgeStartTimestamp":<>}"#, true),
        ("%s%3f", MILLISECOND, r#"{"t":{"$date":{"$numberLong":"<>"}}}"#, true),
        (r#"{"epochSecond":%s,"nanoOfSecond":NANO}"#, 1, r#"{"instant":<>,"threadId":ID}"#, true),
        (r#"{"secs_since_epoch":%s,"nanos_since_epoch":NANO}"#, 1, r#"{"time":<>}"#, true),
        (r#""time":%s,"time_msec":MILLI"#, MILLISECOND, r#"{<>,"ms":SMALL}"#, true),
        (r#"{"date":"%F %T.%6f","timezone":"%:z"}"#, 1000, r#"{"datetime":<>}"#, true),
        (r#""date":"%Y\/%m\/%d","id":1,"time":"%T""#, 1000 * MILLISECOND, "{<>}", false),
        ("%F,shop,%T.%3f", MILLISECOND, "Date,Source,Time,Id\n<>,LONG", false),
        ("%F,%T", 1000 * MILLISECOND, "<>,SMALL,LONG", false),
        ("date=%F time=%T", 1000 * MILLISECOND, "<> id=LONG", false),
        ("%F_%H-%M-%S-%3f", MILLISECOND, "<> LONG", false),
        ("%Y年%m月%d日(木) %H時%M分%S秒", 1000 * MILLISECOND, "<> LONG", false),
        ("[%F] [%T.%3f]", MILLISECOND, "<> LONG", false),
        ("%Y%m%d%H%M%S", 1000 * MILLISECOND, "<> LONG", false),
        ("%Y%m%d%H%M%S%3f", MILLISECOND, "<> LONG", false),
        ("%Y%m%d.%H%M%S.%3f", MILLISECOND, "<> LONG", false),
        ("%T.%3f %z %a %b %-d %Y", MILLISECOND, "<> LONG", true),
        ("%a %b %e %T.%6f %z %Y", 1000, "<> LONG", true),
        ("%a %b %d %Y %T GMT%z (India Standard Time)", 1000 * MILLISECOND, "<> LONG", true),
    ];
    let mut random = Rng::with_seed(15);
    for (format, step, line, has_zone) in cases.into_iter().cycle().take(10 * cases.len()) {
        let trial = trial(&mut random, format, step, line, &TimeZone::fixed(offset(5)));
        assert!(is_read(&trial, has_zone), "{}", trial.text);
    }
}

#[test]
fn a_fraction_printed_without_its_leading_zeros_is_padded() {
    let (_, lines) = crate::read("1686125350.99999 a\n1686125350.100010 b\n1686125351.42 c\n");
    assert_eq!(
        lines.iter().map(|line| line.raw % 1_000_000_000).collect::<Vec<_>>(),
        [99_999_000, 100_010_000, 42_000]
    );
    assert_eq!(crate::read("1686125350.120 a\n1686125350.25 b\n").1[1].raw, 1_686_125_350_250_000_000);
}

#[test]
fn an_uptime_beside_the_time_shows_a_step_but_not_an_interruption_or_a_restart() {
    let steps = |uptimes: [&str; 5]| {
        let line =
            |(uptime, second)| format!("[2026-06-07T08:09:1{second}.250+0000][{uptime}s][info][gc] Pause\n");
        crate::read(String::from_iter(uptimes.into_iter().zip(0..).map(line))).0.declared.steps.len()
    };
    assert_eq!(steps(["5.000", "6.001", "7.000", "8.000", "9.000"]), 0);
    assert_eq!(steps(["5.000", "6.001", "6.700", "7.700", "8.700"]), 1);
    assert_eq!(steps(["5000m", "6001m", "6700m", "7700m", "8700m"]), 1);
    assert_eq!(steps(["5.000", "6.001", "7.300", "8.000", "9.000"]), 0);
    assert_eq!(steps(["5.000", "6.001", "0.100", "1.100", "2.100"]), 0);
}
