use std::io::Write;

use syncline_event::{Block, Source};
use syncline_log::{Log, Options};

use crate::spellings::SPELLINGS;
use crate::structured::journals;
use crate::{lines_of, open, read};

fn samples() -> impl Iterator<Item = Vec<u8>> {
    SPELLINGS.iter().map(|(line, ..)| format!("{line}\n").repeat(4).into_bytes()).chain(journals())
}

#[test]
fn a_cut_in_the_last_record_never_gives_another_time() {
    for sample in samples() {
        let whole = read(&sample).1;
        for length in sample.len() * 3 / 4..sample.len() {
            let lines = read(&sample[..length]).1;
            let shown = String::from_utf8_lossy(&sample[..length]);
            assert!(lines.len() + 1 >= whole.len(), "{shown}");
            assert!(lines.iter().zip(&whole).all(|(cut, whole)| cut.raw == whole.raw), "{shown}");
        }
    }
}

#[test]
fn a_cut_inside_a_stamp_or_an_object_gets_a_notice() {
    let cases = [
        "2023-06-07T08:09:10.25+02:00 a\n2023-06-07T08:09:11.25+0",
        "2023-06-07T08:09:10.25+02:00 a\n2023-06-0",
        "{\"time\":1686125350123,\"msg\":\"a\"}\n{\"time\":16861",
    ];
    for log in cases {
        let (about, lines) = read(log);
        assert_eq!(lines.iter().map(|line| &line.text).collect::<Vec<_>>(), ["a"]);
        assert!(about.notices[0].contains("cut short in line 2"), "{log}");
    }
}

#[test]
fn corrupt_logs_are_read_or_refused() {
    const TELLING: &[u8] = b"0123456789 \t\n\r:.,-+/[]{}<>\"\\=eZ\x1b\0\xff";
    let mut random = fastrand::Rng::with_seed(6);
    let mut opened = 0;
    let others = [
        "Date,Time,tid,message\n2023-06-07,08:09:10.5,7,\"a \"\"b\"\"\nc\"\n2023-06-07,08:09:11.5,8,d\n",
        "{\"t\":{\"sec\":1686125350,\"nsec\":5},\"a\":{\"time\":\"2023-10-29 02:10:00\",\"tz\":\"UTC+8\"}}\n",
        "17/06/09 23:59:58:5|a=1,b=\"x\"\n17/06/10 0:0:1:250|b\n",
        "7. März 2023 下午 2:40:00.250,750 Europe/Berlin [ 17: 19 D/Wifi ]\n",
        "TIME(ms)\n 100.250 ( 0.010 ms): shop/31 read()\n 200.250 [0003] shop[31/30]\n",
        "100004000 a\n100012000 b\n100016001 c\n100044001 d\n",
    ];
    for sample in samples().chain(others.map(|log| log.repeat(2).into_bytes())) {
        for _ in 0..100 {
            let mut bytes = sample.clone();
            for _ in 0..random.usize(1..8) {
                let (at, byte) = (random.usize(..bytes.len()), TELLING[random.usize(..TELLING.len())]);
                match random.u8(..3) {
                    0 => bytes[at] = byte,
                    1 => drop(bytes.splice(at..at, vec![byte; random.usize(1..24)])),
                    _ => drop(bytes.remove(at)),
                }
            }
            opened +=
                usize::from(open(bytes, &Options::default()).is_ok_and(|log| !lines_of(&log).is_empty()));
        }
    }
    assert!(opened > 4000, "most keep a record, but only {opened} did");
}

#[test]
fn a_line_past_the_limit_is_refused_by_its_number() {
    let log = format!("2023-06-07 08:09:10 a\n2023-06-07 08:09:10 {}\n", "x".repeat(17 << 20));
    let error = open(log, &Options::default()).err().unwrap();
    assert_eq!(error.to_string(), "app.log, line 2: the line is longer than 16 MiB");
}

#[test]
fn a_file_that_shrinks_gives_an_error() {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(b"2023-06-07 08:09:10 a\n").unwrap();
    let log = Log::open("app.log".as_ref(), file.try_clone().unwrap(), &Options::default()).unwrap();
    file.set_len(3).unwrap();
    assert!(log.read_block(0, &mut Block::default()).unwrap_err().to_string().contains("shrank"));
}

#[test]
fn long_runs_of_quotes_and_pairs_lose_no_record() {
    for run in ["\\\"", "[a=", "a=1,", ",\""] {
        for start in ["ts=2023-06-07T08:09:10Z a=", "1686125350,"] {
            let rows = format!("{start}1\n").repeat(3);
            assert_eq!(
                read(format!("time,a\n{rows}{start}{}\n{rows}", run.repeat(100_000))).1.len(),
                7,
                "{start}{run}"
            );
        }
    }
}
