use serde_json::json;

use crate::{read, times};

#[test]
fn lines_without_a_stamp_continue_the_record_whatever_dates_they_hold() {
    let (about, lines) = read(
        "2023-06-07 08:09:10 failed\n\t2020-01-01 00:00:00 was the row\n  due 2021-01-01 00:00:00\nDone\n\
         2023-06-07 08:09:11 next at 2024-01-01 00:00:00\n",
    );
    assert_eq!(times(&lines), ["2023-06-07T08:09:10", "2023-06-07T08:09:11"]);
    assert_eq!(lines[0].text, "failed\n\t2020-01-01 00:00:00 was the row\n  due 2021-01-01 00:00:00\nDone");
    assert_eq!(about.notices, [""; 0]);
}

#[test]
fn a_key_is_found_in_any_column_but_not_inside_quotes() {
    let (_, lines) = read(
        "a=1 ts=2023-06-07T08:09:10Z\nm=\"was ts=2020-01-01T00:00:00Z\" b=2 ts=2023-06-07T08:09:11Z\nts=2023-06-07T08:09:12Z\n",
    );
    assert_eq!(times(&lines), ["2023-06-07T08:09:10", "2023-06-07T08:09:11", "2023-06-07T08:09:12"]);
}

#[test]
fn padding_before_the_stamp_does_not_move_its_column() {
    let (_, lines) =
        read("ERROR 2023-06-07 08:09:10 a\n INFO 2023-06-07 08:09:11 b\nERROR 2023-06-07 08:09:12 c\n");
    assert_eq!(lines.len(), 3);
}

#[test]
fn a_stamp_that_does_not_fit_is_kept_as_text_with_a_notice() {
    let (about, lines) =
        read("2023-02-28 08:09:10 a\n2023-02-30 08:09:10 b\nMar  1 08:09:10 c\n2023-03-01 08:09:10 d\n");
    assert_eq!(lines[0].text, "a\n2023-02-30 08:09:10 b\nMar  1 08:09:10 c");
    assert!(about.notices[0].contains("line 2 and 1 other"), "{:?}", about.notices);
}

#[test]
fn a_reboot_in_seconds_since_boot_gets_a_notice() {
    let (about, _) = read("[  900.000001] a\n[    0.000000] b\n");
    assert!(about.notices[0].contains("line 2") && about.notices[0].contains("boots"));
}

#[test]
fn the_thread_that_a_line_names_is_its_tid() {
    let cases = [
        ("2023-06-07 08:09:10 INFO shop[164]: served", Some(164), Some("shop")),
        ("Jun  7 08:09:10 box sshd[9]: child[10]: gone", Some(9), Some("sshd")),
        ("Jun  7 08:09:10 box kernel: crash[10]: segfault", None, None),
        ("<30>1 2023-06-07T08:09:10Z box web 9 - - up", Some(9), Some("web")),
        ("2023-06-07 08:09:10 UTC [77] LOG: up", Some(77), None),
        ("2023/06/07 08:09:10 [error] 31#32: up", Some(32), None),
        ("2023-06-07 08:09:10 up tid=12", Some(12), None),
        ("2023-06-07 08:09:10 started pid=12 gtid=13", None, None),
        ("I0607 08:09:10.000042    81 main.cc:7] up", Some(81), None),
        ("I0607 08:09:10.000042 139872341 main.cc:7] a pthread's address", None, None),
        ("06-07 08:09:10.811  17  19 D Wifi: up", Some(19), None),
        ("06-07 08:09:10.811  1000    17    19 D Wifi: up", Some(19), None),
        ("06-07 08:09:10.811 +0200 wifi 17 19 D Wifi: up", Some(19), None),
        ("06-07 08:09:10.811 D/Wifi (x)(   17): up", Some(17), None),
        ("[ 06-07 08:09:10.811    17:   19 D/Wifi     ]", Some(19), None),
        ("2023-06-07 08:09:10.811123    17    19 D Wifi: up", Some(19), None),
        ("         1686125350.811    17    19 D Wifi: up", Some(19), None),
        ("2023-06-07 08:09:10.811 17-19/com.shop D/Wifi: up", Some(19), None),
        ("2023-06-07 08:09:10.811 17-19  Wifi  com.shop  D  up", Some(19), None),
        ("31@1686125350.051818:virtio_notify vdev 0x1", Some(31), None),
        ("2023-06-07 08:09:10.051+0000: 31: debug : run:7 : up", Some(31), None),
        ("[30:31:0607/080910.250000:INFO:shop.cc(7)] up", Some(31), None),
        ("[0607/080910.250:INFO:shop.cc(7)] up", None, None),
        ("120315 08:09:10.814936 close(3) = 0", Some(120_315), None),
        ("4711  08:09:10.814936 close(3) = 0", Some(4711), None),
        ("4711 2023-06-07 08:09:10 a line number", None, None),
    ];
    for (line, tid, comm) in cases {
        let first = read(line).1.remove(0);
        assert_eq!((first.tid, first.comm.as_deref()), (tid, comm), "{line}");
    }
}

#[test]
fn strace_names_threads_only_once_there_are_several() {
    let (_, lines) = read("08:09:10.000001 clone() = 8\n[pid     8] 08:09:10.000002 exit(0) = ?\n");
    assert_eq!(lines.iter().map(|line| line.tid).collect::<Vec<_>>(), [None, Some(8)]);
}

#[test]
fn the_header_gives_typed_fields_and_the_host_if_all_agree() {
    let (about, lines) =
        read("Jun  7 08:09:10 box db[5]: WARNING: slow\nJun  7 08:09:11 box kernel: an error\n");
    assert_eq!(
        lines[0].fields,
        json!({"message": "box db[5]: WARNING: slow", "level": "WARNING", "host": "box", "pid": 5})
    );
    assert_eq!(lines[1].fields, json!({"message": "box kernel: an error", "host": "box"}));
    assert_eq!(about.machine.hostname.as_deref(), Some("box"));
    assert_eq!(read("Jun  7 08:09:10 one db[5]: a\nJun  7 08:09:11 two db[5]: b\n").0.machine.hostname, None);
    assert_eq!(read("2023-06-07 08:09:10 INFO db[5]: a\n").0.machine.hostname, None);
}

#[test]
fn stamps_that_another_process_took_are_declared_as_relayed() {
    let is_relayed = |line: &str| {
        crate::open([line; 3].concat(), &Default::default())
            .map(|log| syncline_event::Source::about(&log).declared.relayed)
    };
    assert_eq!(is_relayed("2026-03-01 12:00:00.000001 INFO shop[41]: served\n"), Ok(false));
    assert_eq!(is_relayed("Mar  1 12:00:00 box shop[41]: served\n"), Ok(true));
    assert_eq!(is_relayed("Mar  1 12:00:00.000001 shop[41]: served\n"), Ok(true));
    assert_eq!(is_relayed("2026-03-01T12:00:00.000000001Z stdout F tid=41 served\n"), Ok(true));
    let [own, systemds] = ["1772366400.000001 shop[41]: served\n", "1772366400.000001 systemd[1]: Started\n"];
    assert_eq!([is_relayed(own), is_relayed(&[own, own, systemds].concat())], [Ok(false), Ok(true)]);
    assert_eq!(is_relayed("41 12:00:00.000001 close(3) = 0\n"), Ok(true));
    assert_eq!(
        is_relayed("2026-03-01T12:00:00.000301000Z 2026-03-01 12:00:00.000001 INFO shop[41]: served\n"),
        Ok(true)
    );
}

#[test]
fn perf_names_threads_and_prints_its_own_units() {
    let first = |log| {
        let line = read(log).1.remove(1);
        (line.raw, line.tid, line.comm)
    };
    let trace = "     0.000 ( 0.010 ms): kworker/0:1/31 read(fd: 3) = 8\n   150.250 ( 0.010 ms): kworker/0:1/31 close(fd: 3) = 0\n";
    assert_eq!(first(trace), (150_250_000, Some(31), Some("kworker/0:1".into())));
    let timehist = "   5.100250 [0003]  my shop[31/30]   0.014\n   5.200250 [0003]  my shop[31/30]   0.014\n";
    assert_eq!(first(timehist), (5_200_250_000, Some(31), Some("my shop".into())));
}

#[test]
fn a_date_is_found_though_the_columns_before_it_vary() {
    let log = "::1 - - [07/Jun/2023:08:09:10 -0700] a\n".repeat(2000)
        + "::1 - Ann Lee [07/Jun/2023:08:09:11 -0700] b\n";
    assert_eq!(read(log).1.len(), 2001);
}

#[test]
fn the_id_in_a_glog_header_is_the_processs_if_go_wrote_it() {
    let ids = |file: &str| {
        let first = read(format!("I0607 08:09:10.000042    81 {file}:7] up")).1.remove(0);
        (first.tid, first.fields.get("pid").cloned())
    };
    assert_eq!(["main.cc", "main.go"].map(ids), [(Some(81), None), (Some(81), Some(81.into()))]);
}
