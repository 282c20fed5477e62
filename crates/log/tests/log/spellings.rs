use syncline_event::{ClockKind, Rounding};
use syncline_log::Options;

use crate::{lines_of, open, read, times};

/// A line, its raw stamp as a date in UTC, and its message.
pub const SPELLINGS: &[(&str, &str, &str)] = &[
    ("2023-06-07T08:09:10.123456789Z up", "2023-06-07T08:09:10.123456789", "up"),
    ("2023-06-07T08:09:10.5+05:30 up", "2023-06-07T02:39:10.5", "up"),
    ("2023-06-07T08:09:10,250000-0330 up", "2023-06-07T11:39:10.25", "up"),
    ("2023-06-07 08:09:10,002 INFO up", "2023-06-07T08:09:10.002", "INFO up"),
    ("2023-06-07 08:09:10.837 CEST [77] LOG: up", "2023-06-07T06:09:10.837", "[77] LOG: up"),
    ("2023-06-07 08:09:10.837 -03 up", "2023-06-07T11:09:10.837", "up"),
    ("2023-06-07 08:09:10 CST up", "2023-06-07T08:09:10", "up"),
    ("2023-06-07 08:09:10 west up", "2023-06-07T08:09:10", "west up"),
    ("Wed 2023-06-07 08:09:10 UTC box init[1]: up", "2023-06-07T08:09:10", "box init[1]: up"),
    ("2023/06/07 08:09:10 [error] 31#32: up", "2023-06-07T08:09:10", "[error] 31#32: up"),
    ("[2023-Jun-07 08:09:10.25] up", "2023-06-07T08:09:10.25", "up"),
    ("20230607T080910Z up", "2023-06-07T08:09:10", "up"),
    ("2016-12-31T23:59:60.5Z leap", "2016-12-31T23:59:59.5", "leap"),
    ("<30>1 2023-06-07T08:09:10Z box web 9 - - up", "2023-06-07T08:09:10", "box web 9 - - up"),
    ("level=info ts=2023-06-07T08:09:10.1Z msg=up", "2023-06-07T08:09:10.1", "level=info msg=up"),
    ("time=\"2023-06-07T08:09:10Z\" msg=up", "2023-06-07T08:09:10", "msg=up"),
    ("[main loop] INFO 2023-06-07 08:09:10 up", "2023-06-07T08:09:10", "[main loop] INFO up"),
    ("Jun  7 08:09:10 box cron[5]: up", "1970-06-07T08:09:10", "box cron[5]: up"),
    ("<13>Jun 07 08:09:10.000321 box cron[5]: up", "1970-06-07T08:09:10.000321", "box cron[5]: up"),
    ("[Wed Jun  7 08:09:10 2023] up", "2023-06-07T08:09:10", "up"),
    ("[Wed Jun 07 08:09:10.204202 2023] [core:notice] up", "2023-06-07T08:09:10.204202", "[core:notice] up"),
    ("Wed Jun  7 08:09:10 EDT 2023 up", "2023-06-07T12:09:10", "up"),
    ("Wed, 07 Jun 2023 08:09:10 +0200 up", "2023-06-07T06:09:10", "up"),
    ("Jun 07, 2023 12:09:10 AM up", "2023-06-07T00:09:10", "up"),
    ("07-Jun-2023 08:09:10.120 up", "2023-06-07T08:09:10.12", "up"),
    ("12:M 07 Jun 2023 08:09:10.120 * up", "2023-06-07T08:09:10.12", "12:M * up"),
    ("::1 - - [07/Jun/2023:08:09:10 -0700] \"GET /\"", "2023-06-07T15:09:10", "::1 - - \"GET /\""),
    ("6/17/2023 8:09:10 PM up", "2023-06-17T20:09:10", "up"),
    ("17/06/2023 08:09:10 up", "2023-06-17T08:09:10", "up"),
    ("07.06.2023 08:09:10 up", "2023-06-07T08:09:10", "up"),
    ("W0607 08:09:10.000042    81 main.cc:7] up", "1970-06-07T08:09:10.000042", "W 81 main.cc:7] up"),
    ("I20230607 08:09:10.000042 81 main.cc:7] up", "2023-06-07T08:09:10.000042", "I 81 main.cc:7] up"),
    ("06-07 08:09:10.811  17  19 D Wifi: up", "1970-06-07T08:09:10.811", "17  19 D Wifi: up"),
    ("08:09:10.814936 close(3) = 0", "1970-01-01T08:09:10.814936", "close(3) = 0"),
    ("4711  08:09:10.814936 close(3) = 0", "1970-01-01T08:09:10.814936", "4711 close(3) = 0"),
    ("1686125350 up", "2023-06-07T08:09:10", "up"),
    ("1686125350123 up", "2023-06-07T08:09:10.123", "up"),
    ("1686125350123456 up", "2023-06-07T08:09:10.123456", "up"),
    ("1686125350123456789 up", "2023-06-07T08:09:10.123456789", "up"),
    ("1686125350.379076067 up", "2023-06-07T08:09:10.379076067", "up"),
    ("1.6861253503790760e+09\tinfo\tup", "2023-06-07T08:09:10.379076", "info\tup"),
    ("[   61.000007] up", "1970-01-01T00:01:01.000007", "up"),
    ("<6>[123456.000007] up", "1970-01-02T10:17:36.000007", "up"),
    ("[   61.000007 <    0.000002>] up", "1970-01-01T00:01:01.000007", "up"),
    ("6,339,61000007,-;up", "1970-01-01T00:01:01.000007", "up"),
    ("61.000007 up", "1970-01-01T00:01:01.000007", "up"),
    (r#"{"time":1686125350123,"msg":"up"}"#, "2023-06-07T08:09:10.123", "up"),
    (r#"web | {"ts":1686125350.3152757,"msg":"up"}"#, "2023-06-07T08:09:10.3152757", "up"),
    (
        r#"{"due":"2030-01-01T00:00:00Z","@timestamp":"2023-06-07T08:09:10+01:00","message":"up"}"#,
        "2023-06-07T07:09:10",
        "up",
    ),
    (r#"{"log":"up\n","time":"2023-06-07T08:09:10Z"}"#, "2023-06-07T08:09:10", "up"),
    (r#"{"timestamp":"2023-06-07T08:09:10Z","fields":{"message":"up"}}"#, "2023-06-07T08:09:10", "up"),
];

#[test]
fn each_spelling_gives_its_instant_and_its_message() {
    for (line, time, message) in SPELLINGS {
        let log = open(format!("{line}\n{line}\n"), &Options::default());
        let lines = lines_of(&log.unwrap_or_else(|error| panic!("{line}: {error}")));
        assert_eq!(times(&lines), [*time; 2], "{line}");
        assert_eq!(lines[0].fields["message"], *message, "{line}");
    }
}

#[test]
fn a_time_format_covers_the_rest() {
    let cases = [
        ("%y%m%d %H%M%S", "230607 080910 148 INFO up", "2023-06-07T08:09:10"),
        ("%Y.%j %Hh%Mm%S%.f %z", "job 2023.158 08h09m10.25 +0100 up", "2023-06-07T07:09:10.25"),
        ("%d|%m %H:%M:%S", "07|06 08:09:10 up", "1970-06-07T08:09:10"),
        ("%s%.f", "86400.5 up", "1970-01-02T00:00:00.5"),
    ];
    for (format, line, time) in cases {
        let log = open(line, &Options { time_format: Some(format.into()), ..Options::default() }).unwrap();
        assert_eq!(times(&lines_of(&log)), [time], "{format}");
    }
}

#[test]
fn a_time_format_that_fits_another_log_is_passed_over_with_a_notice() {
    let options = Options { time_format: Some("%Hh%Mm%S".into()), ..Options::default() };
    let log = open("2023-06-07T08:09:10Z up\n", &options).unwrap();
    assert!(syncline_event::Source::about(&log).notices[0].contains("--time-format"));
}

#[test]
fn text_that_is_no_log_is_refused_and_the_option_is_named_if_it_may_help() {
    let prose = "Notes\nWe met on 2023-06-07 08:09:10 to talk.\nThen\nwe\nall\nleft.\n";
    let relative = "     0.000000 brk(0) = 1\n     0.000210 close(3) = 0\n     0.000031 close(4) = 0\n";
    let document = "{\n  \"created\": \"2023-06-07T08:09:10Z\"\n}\n";
    let news = ["2023", "2022", "2021"]
        .map(|year| format!("a\nb\nc\nd\n-- Ann <a@b> {year}-06-07 08:09:10\n"))
        .concat();
    for text in ["", "hello\nworld\n", prose, &news, relative, document] {
        let error = open(text, &Options::default()).err().expect(text).to_string();
        assert!(
            error.starts_with("app.log: ") && error.contains("--time-format") == (text == relative),
            "{error}"
        );
        assert!(!syncline_log::recognises(text.as_bytes()));
    }
    assert!(syncline_log::recognises(b"Jun  7 08:09:10 box cron[5]: up\nJun  7 08:0"));
}

#[test]
fn words_of_a_message_are_not_taken_for_parts_of_its_stamp() {
    let log = "Jun  7 03:00:00 a\nJun  7 03:00:01 PM suspends\nJun  7 03:00:02 2024 items\n";
    assert_eq!(times(&read(log).1), ["1970-06-07T03:00:00", "1970-06-07T03:00:01", "1970-06-07T03:00:02"]);
    let log = "2023-06-07 03:00:00 a\n2023-06-07 03:00:01 -0100 owed\n2023-06-07 03:00:02 b\n";
    assert_eq!(times(&read(log).1)[1], "2023-06-07T03:00:01");
}

#[test]
fn the_resolution_is_the_coarsest_that_is_true() {
    let resolution = |fractions: &[&str]| {
        let log: String =
            fractions.iter().map(|fraction| format!("2023-06-07T08:09:10{fraction}Z up\n")).collect();
        read(log).0.clock.resolution
    };
    assert_eq!(resolution(&["", ""]), 1_000_000_000);
    assert_eq!(resolution(&[".000000", ".123457"]), 1000);
    assert_eq!(resolution(&[".123000000", ".457000000"]), 1_000_000, "padded with zeros");
    assert_eq!(resolution(&[".123456789", ".12345678", ".987654321"]), 1, "trailing zeros dropped");
    assert_eq!(resolution(&[".123456", ".123", ".654321", ".777"]), 1_000_000, "two writers");
    assert_eq!(resolution(&[[".123456"; 6], [".124000"; 6]].concat()), 1_000_000, "one pads milliseconds");
    let many = |others: &[&'static str]| [&[".123456"; 2000][..], others].concat();
    assert_eq!(resolution(&many(&[".124", ".125"])), 1000, "zeros dropped in threes");
    assert_eq!(resolution(&many(&[".124", ".125000"])), 1_000_000, "one line from a coarse writer");
    assert_eq!(resolution(&[".123456", ".000000", ".654321"]), 1000, "one line that goes back");
    assert_eq!(
        resolution(&[".123456", ".000000", ".654321", ".000000"]),
        1_000_000_000,
        "padded whole seconds"
    );
    let floats = read("{\"ts\":1686125350.3152757}\n{\"ts\":1686125350.315409}\n").0.clock;
    assert_eq!((floats.resolution, floats.rounding), (1000, Rounding::Either));
}

#[test]
fn the_clock_is_named_only_where_the_form_shows_it() {
    let kind = |log| read(log).0.clock.kind;
    assert_eq!(kind("Jun  7 08:09:10 up\n"), ClockKind::Realtime);
    assert_eq!(kind("[    1.000007] usb 1-1: new device\n"), ClockKind::Perf);
    assert_eq!(kind("[    1.000007] box cron[5]: up\n"), ClockKind::Monotonic);
    assert_eq!(kind("[    1.000007] cron[5]: up\n[    1.000009] init[1]: up\n"), ClockKind::Unknown);
    assert_eq!(kind("[    12.345] (II) Loading\n"), ClockKind::Unknown);
    assert_eq!(kind("1.000007 up\n2.000007 down\n"), ClockKind::Unknown);
}

#[test]
fn stamps_that_only_resemble_a_clocks_readings_are_declared() {
    let resembles = |log| read(log).0.declared.doubt.is_some();
    assert!(resembles("[    1.000007] box cron[5]: up\n[    1.000009] box kernel: up\n"));
    assert!(!resembles("[    1.000007] box cron[5]: up\n"));
    assert!(resembles("[Wed Jun  7 08:09:10 2023] usb 1-1: new device\n"));
    assert!(resembles("2023-06-07T08:09:10,165149+00:00 usb 1-1: new device\n"));
    assert!(!resembles("2023-06-07T08:09:10.165149+00:00 up\n"));
    assert!(!resembles("2023-06-07T08:09:10,165149123+00:00 up\n"));
    assert!(!resembles("[    1.000007] usb 1-1: new device\n"));
    let audit = read("type=SYSCALL msg=audit(1686125350.134:4393): arch=c000003e\n").0.clock;
    assert_eq!((audit.resolution, audit.rounding), (21_000_000, Rounding::Stale));
}

#[test]
fn dmesg_names_its_kernel_if_it_has_the_banner() {
    let log = "[    0.000000] Booting Linux on physical CPU 0x0\n[    0.000001] Linux version 6.1.0-50-arm64 (a@b) #1\n";
    assert_eq!(read(log).0.machine.kernel_release.as_deref(), Some("6.1.0-50-arm64"));
}

#[test]
fn lines_of_several_hosts_are_not_of_one_clock() {
    let is_doubted = |hosts: [&str; 3]| {
        let lines = hosts.map(|host| format!("{{\"ts\":1686125350.315409{host}}}\n"));
        read(lines.concat()).0.declared.doubt.is_some()
    };
    let [web, db] = [r#","hostname":"web""#, r#","hostname":"db""#];
    assert_eq!(
        [[web, web, db], ["", web, db], [web, "", web], ["", "", ""]].map(is_doubted),
        [true, true, false, false]
    );
}

/// The host name and whether the clock is doubted, for one line of each of the `hosts`.
fn host_of(header: &str, line: &str, hosts: [&str; 3]) -> (Option<String>, bool) {
    let time_of =
        |host| if host == "web" { "2023-06-07T08:09:10.275113Z" } else { "2023-06-07T08:09:10.315409Z" };
    let lines = hosts.map(|host| line.replace("HOST", host).replace("TIME", time_of(host)) + "\n");
    let about = read(header.to_owned() + &lines.concat()).0;
    (about.machine.hostname, about.declared.doubt.is_some())
}

#[test]
fn a_key_that_names_the_writer_counts_as_syslogs_host_does() {
    for (header, line) in [
        ("", r#"{"time":"TIME","host":"HOST","msg":"a"}"#),
        ("", r#"{"time":"TIME","host":{"id":7,"name":"HOST"},"url":"/"}"#),
        ("", r#"{"time":"TIME","resource":{"host.name":"HOST"}}"#),
        ("", r#"{"time":"TIME","host":"pod","kubernetes":{"host":"HOST"}}"#),
        ("", r#"{"time":"TIME","MachineName":"HOST"}"#),
        ("", r#"{"time":"TIME","source_host":"HOST"}"#),
        ("", r#"{"time":"TIME","labels":{"host":"HOST"}}"#),
        ("", r#"{"time":"TIME","kubernetes":{"pod_node_name":"HOST"}}"#),
        ("", r#"{"time":"TIME","hostIdentifier":"HOST"}"#),
        ("", "Jun  7 08:09:10 HOST daemon.info dnsmasq[812]: a"),
        ("", r#"TIME {hostname="HOST", job="shop"} a"#),
        ("", "TIME\tapp.access\t{\"hostname\":\"HOST\"}"),
        ("", r#"{"time":"TIME","labels":{"compute.googleapis.com/resource_name":"HOST"}}"#),
        ("", "api.2.q3v8x1m2k9ab@HOST    | TIME a"),
        ("", "node=HOST type=LOGIN msg=audit(1686125350.275:41): a"),
        ("", "[TIME]  INFO: shop/41 on HOST: a"),
        ("", "[TIME] INFO (41 on HOST): a"),
        ("", "2023-06-07T08:09:10.275113+00:00 HOST nginx: a"),
        ("", "Jun  7 08:09:10 HOST postfix/smtp: a"),
        ("", r#"ts=TIME hostname=HOST msg="a b""#),
        ("time,host,message\n", "TIME,HOST,a"),
    ] {
        assert_eq!(host_of(header, line, ["db"; 3]), (Some("db".into()), false), "{line}");
        assert_eq!(host_of(header, line, ["db", "web", "db"]), (None, true), "{line}");
    }
    assert_eq!(host_of("", r#"TIME INFO dial {"host":"HOST","port":5432}"#, ["db"; 3]), (None, false));
    for value in ["10.0.0.1", "localhost", "db:5432", "-"] {
        assert_eq!(host_of("", "ts=TIME host=HOST", [value; 3]), (None, false), "{value}");
    }
}

#[test]
fn glogs_title_and_systemds_line_in_dmesg_name_the_machine() {
    let glog = |host| format!("Running on machine: {host}\r\nI0607 08:09:10.275113   41 a.cc:1] a\r\n");
    assert_eq!(read(glog("db")).0.machine.hostname.as_deref(), Some("db"));
    assert!(read(glog("db") + &glog("web")).0.declared.doubt.is_some());

    let verbose = "Wed 2023-06-07 08:09:10.275113 UTC [s=1]\n    _HOSTNAME=db\n    MESSAGE=a\n";
    assert_eq!(read(verbose).0.machine.hostname.as_deref(), Some("db"));

    let set = |second, host| format!("[    {second}.310221] systemd[1]: Hostname set to <{host}>.\n");
    assert_eq!(read(set(2, "localhost") + &set(3, "db")).0.machine.hostname.as_deref(), Some("db"));
    assert_eq!(read(set(2, "localhost")).0.machine.hostname, None);
}

#[test]
fn lines_that_were_collected_from_several_sources_are_not_of_one_clock() {
    for line in [
        "HOST: TIME a",
        "api-HOST api TIME a",
        "shop api-HOST api [TIME] a",
        "[pod/HOST/app] TIME a",
        r#"[pod/HOST/app] {"time":"TIME"}"#,
    ] {
        assert_eq!(host_of("", line, ["db"; 3]), (None, false), "{line}");
        assert_eq!(host_of("", line, ["db", "web", "db"]), (None, true), "{line}");
    }
}

#[test]
fn a_few_lines_that_name_a_host_are_from_it_if_the_time_goes_back_at_them() {
    let is_doubted = |ahead: u32| {
        let line = |number: u32| {
            let (shift, key) = if number % 10 == 5 { (ahead, " host=db") } else { (0, "") };
            format!(
                "ts=2023-06-07T08:09:10.{:06}Z n={number}{key}\n",
                number * 7_919 + number * number + shift
            )
        };
        read(String::from_iter((0..60).map(line))).0.declared.doubt.is_some()
    };
    assert_eq!([0, 300_000].map(is_doubted), [false, true]);
}

#[test]
fn a_key_that_may_name_a_machine_does_so_if_the_time_goes_back_where_it_changes() {
    let is_doubted = |key: &str, ahead: u32| {
        let line = |number: u32| {
            let (shift, host) =
                if number.is_multiple_of(3) { (ahead / (1 + number % 4), "db") } else { (0, "web") };
            let micros = number * 7_919 + number * number + shift;
            format!("{{\"time\":\"2023-06-07T08:09:10.{micros:06}Z\",\"{key}\":\"{host}\"}}\n")
        };
        read(String::from_iter((0..60).map(line))).0.declared.doubt.is_some()
    };
    assert!(is_doubted("nodeName", 300_000) && is_doubted("instance", 300_000));
    assert!(!is_doubted("nodeName", 0) && !is_doubted("logger", 300_000));

    let seldom_late = |number: u32| {
        let micros = 9_000 + number * 1_019 - if number % 100 == 50 { 4_000 } else { 0 };
        format!("ts=2023-06-07T08:09:10.{micros:06}Z server=backend{}\n", number % 3)
    };
    assert_eq!(read(String::from_iter((0..600).map(seldom_late))).0.declared.doubt, None);
}

#[test]
fn other_hosts_and_other_prefixes_say_nothing_of_the_writer() {
    for (line, values) in [
        (r#"{"time":"TIME","host":"HOST","method":"GET"}"#, ["a.org", "b.org", "a.org"]),
        ("ts=TIME HOST", ["host=db", "msg=a", "host=web"]),
        ("TIME HOST done: a", ["read", "write", "read"]),
        ("TIME INFO: 5 on HOST: a", ["db", "web", "db"]),
        ("Jun  7 08:09:10 HOST cart: 200", ["GET", "POST", "GET"]),
        ("Jun  7 08:09:10 HOST /cart: 200", ["get", "post", "get"]),
        ("Jun  7 08:09:10 HOST shop: a", ["INFO", "ERROR", "INFO"]),
        ("HOST: TIME a", ["INFO", "ERROR", "INFO"]),
        ("HOST: TIME a", ["db", "http", "db"]),
    ] {
        assert_eq!(host_of("", line, values), (None, false), "{line}");
    }
}

#[test]
fn seconds_since_boot_are_not_of_one_clock_across_a_boot() {
    let is_doubted = |stamps: [&str; 2], mark: &str| {
        let [first, second] = stamps.map(|stamp| format!("{stamp} box app[7]: ready\n"));
        read(format!("-- Boot 0a --\n{first}{mark}{second}")).0.declared.doubt.is_some()
    };
    let (uptimes, dates) = (["[   10.000001]", "[   90.000002]"], ["Jun  7 08:09:10", "Jun  7 09:09:10"]);
    assert_eq!(
        ["", "-- Boot 0b --\n", "-- Reboot --\n"].map(|mark| is_doubted(uptimes, mark)),
        [false, true, true]
    );
    assert!(!is_doubted(dates, "-- Boot 0b --\n"));
}

#[test]
fn one_sender_with_a_coarse_clock_sets_the_resolution_of_a_syslog() {
    let line = |number: u64| {
        let exact = number * 40_000 + number * number * 7_919 % 30_011;
        let (pid, stamp) = if number.is_multiple_of(5) { (8, exact / 4_000 * 4_000) } else { (7, exact) };
        format!("2023-06-07T08:09:{:02}.{:06}Z box app[{pid}]: ready\n", stamp / 1_000_000, stamp % 1_000_000)
    };
    assert!(read(String::from_iter((0..500).map(line))).0.clock.resolution >= 4_000_000);
}

#[test]
fn a_collectors_stamps_are_doubted_if_the_messages_own_show_a_buffer() {
    let is_doubted = |(flush_every, longest_request): (u64, u64)| {
        let stamp =
            |micros: u64| format!("2023-06-07T08:09:{:02}.{:06}Z", micros / 1_000_000, micros % 1_000_000);
        let line = |number: u64| {
            let printed = number * 40_000 + number * number * 7_919 % 30_011;
            let received =
                (printed + 90).next_multiple_of(flush_every) + number * 3 + number * 7_919 % longest_request;
            format!("{} stdout F {} served\n", stamp(received), stamp(printed))
        };
        let about = read(String::from_iter((0..300).map(line))).0;
        about.declared.doubt.is_some_and(|doubt| doubt.contains("as from a buffer"))
    };
    assert_eq!([(1, 1), (1, 25_000), (2_000_000, 1)].map(is_doubted), [false, false, true]);
}

#[test]
fn a_collectors_stamps_are_doubted_if_they_are_before_the_messages_own() {
    let is_doubted = |behind: u64| {
        let stamp = |hour, micros: u64| {
            format!("2023-06-07T{hour}:09:{:02}.{:06}", micros / 1_000_000, micros % 1_000_000)
        };
        let line = |number: u64| {
            let printed = 1_000_000 + number * 40_000 + number * number * 7_919 % 30_011;
            let received = printed + 300 + number * 7_919 % 100 - behind;
            // The program prints its local time.
            format!("{}+00:00 web shop[77]: {} served\n", stamp(10, received), stamp(12, printed))
        };
        read(String::from_iter((0..300).map(line))).0.declared.doubt.is_some()
    };
    assert_eq!([0, 5_000].map(is_doubted), [false, true]);
}

#[test]
fn audits_lines_in_the_journals_text_are_from_a_coarse_clock() {
    let resolution = |tag: &str| {
        let text = "Jun  7 08:09:10.123456 box app[7]: up\n".repeat(4)
            + &format!("Jun  7 08:09:11.128000 box {tag} USER_ACCT\n");
        read(text).0.clock.resolution
    };
    assert_eq!(["sudo[9]:", "audit[9]:", "audit:"].map(resolution), [1000, 20_001_000, 20_001_000]);
}

/// Of a log in which one of two writers reads a clock with a tick of 4 ms. `layout` is given a time and a writer.
fn resolution_with_a_coarse_writer(layout: fn(&str, &str) -> String) -> u64 {
    let (mut random, mut now) = (fastrand::Rng::with_seed(1), 0);
    let line = |number: u32| {
        now += random.u32(5_000..90_000);
        let (writer, time) =
            if number.is_multiple_of(4) { ("jobs", now / 4_000 * 4_000 + 123) } else { ("web", now) };
        layout(&format!("2023-06-07T08:09:{:02}.{:06}Z", time / 1_000_000, time % 1_000_000), writer)
    };
    read(String::from_iter((0..400).map(line))).0.clock.resolution
}

#[test]
fn one_service_with_a_coarse_clock_sets_the_resolution_of_records_that_name_no_thread() {
    let layout = |time: &str, service: &str| format!("{{\"time\":\"{time}\",\"service\":\"{service}\"}}\n");
    assert!(resolution_with_a_coarse_writer(layout) >= 4_000_000);
}

#[test]
fn a_few_gaps_that_are_multiples_of_a_longer_tick_do_not_outweigh_the_rest() {
    let (mut random, mut now) = (fastrand::Rng::with_seed(1), 0);
    let gaps = Vec::from_iter((0..321).map(|_| random.u32(1..12)).chain([4, 8, 12, 20, 16, 24]));
    let line = |gap: u32| {
        now += gap;
        format!("2023-06-07T08:09:{:02}.{:03}177Z up\n", now / 1000, now % 1000)
    };
    assert_eq!(read(String::from_iter(gaps.into_iter().map(line))).0.clock.resolution / 1_000_000, 2);
}

#[test]
fn one_tag_with_a_coarse_clock_sets_the_resolution_of_lines_that_name_no_thread() {
    assert!(resolution_with_a_coarse_writer(|time, tag| format!("{time} INFO [{tag}] done\n")) >= 4_000_000);
}
