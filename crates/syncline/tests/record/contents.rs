//! What a recording holds, and how the machines are driven.

use std::fs;
use std::mem::MaybeUninit;
use std::os::unix::fs::PermissionsExt;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use rustix::process::Signal;

use crate::stand_in::{PAGES, TRACEFS, World, holds, said, signal};

#[test]
fn the_folder_puts_every_event_on_its_machine_and_within_its_bound() {
    let world = World::new();
    world.write("db/instance/per_cpu/cpu1/stats", "overrun: 1200\ncommit overrun: 30\ndropped events: 4\n");
    let output = world.recorder("--on web --on db", "sleep 0.3").output().unwrap();
    holds(&String::from_utf8_lossy(&output.stdout), &["run/web/trace.dat", "round trips"]);
    holds(
        &said(output, 0),
        &["8 MiB of buffer per CPU (2 CPUs)", "at most", "db: the kernel lost 1,234 events"],
    );
    assert_eq!(world.leftovers(), [""; 0]);

    let events = world.events("sched_switch");
    assert_eq!(events.len(), 3 * 2 * PAGES);
    for event in events {
        assert_eq!(event["input"], format!("run/{}/trace.dat", event["machine"].as_str().unwrap()));
        let [time, raw, error] = ["time", "raw", "error"].map(|key| event[key].as_i64().unwrap());
        assert!((time - raw).abs() <= error && event["comm"] == "worker", "{event}");
    }
    let mode = |name| fs::metadata(world.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["run", "run/web", "run/web/trace.dat", "run/web/clocks.log"].map(mode),
        [0o700, 0o700, 0o600, 0o600]
    );
    assert_eq!(world.list("run/db"), ["clocks.log", "trace.dat"]);
}

#[test]
fn the_host_starts_first_and_stops_last() {
    let world = World::new();
    // The host is the last destination, so neither the order given nor being local can explain it.
    fs::rename(world.path("here/sys/kernel/debug"), world.path("db/sys/kernel/debug")).unwrap();
    fs::create_dir_all(world.path("here/sys/kernel/debug/kvm")).unwrap();
    let watcher = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
    fs::create_dir_all(world.path("web/sys/kernel/debug/kvm")).unwrap();
    let [.., host] = ["here", "web", "db"].map(|machine| {
        let switch = world.path(&format!("{machine}/settings/tracing_on"));
        inotify::add_watch(&watcher, switch, WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE).unwrap()
    });
    world.record("--on web --on db --no-check", "cat */settings/tracing_on > during", 0);

    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut reader = inotify::Reader::new(&watcher, &mut buffer);
    let all = std::iter::from_fn(|| reader.next().ok().map(|event| (event.wd(), event.events())));
    let writes = all.filter(|(_, kind)| kind.contains(inotify::ReadFlags::MODIFY));
    let by_host: Vec<bool> = writes.map(|(watch, _)| watch == host).collect();
    assert_eq!(by_host[3..], [true, false, false, false, false, true]);
    assert_eq!(world.read("during"), "0\n1\n".repeat(3));
    assert_eq!(world.read("web/settings/tracing_on"), "0\n1\n0\n");
}

#[test]
fn events_clocks_and_buffers_follow_each_machines_role() {
    let world = World::new();
    for machine in ["here", "web"] {
        world.write(
            &format!("{machine}/sys/devices/system/clocksource/clocksource0/available_clocksource"),
            "tsc hpet",
        );
    }
    world.write("db/proc/meminfo", "MemAvailable: 20480 kB\n");
    world.record("--on web --on db -e db=syscalls --no-check", ":", 0);
    let settings =
        |name: &str| ["here", "web", "db"].map(|each| world.read(&format!("{each}/settings/{name}")));
    let shared = if cfg!(target_arch = "x86_64") { "x86-tsc\n" } else { "mono\n" };
    assert_eq!(settings("trace_clock"), [shared, shared, "mono\n"]);
    assert_eq!(settings("buffer_size_kb"), ["8192\n", "8192\n", "1024\n"]);
    assert_eq!(settings("options/disable_on_free"), ["1\n"; 3]);
    assert_eq!(settings("set_event").map(|events| events.contains("write_msr")), [false, true, true]);
    assert_eq!(settings("set_event").map(|events| events.contains("sys_enter_write")), [false, false, true]);
}

#[test]
fn the_program_is_sent_where_it_is_missing_or_old_and_run_with_sudo_where_that_is_needed() {
    let world = World::new();
    world.script("web/bin/syncline", "echo syncline-agent 0");
    world.script("web/bin/id", "echo 1000");
    world.record("--on web --on db --no-local", ":", 0);
    assert_eq!(world.events("sched_switch").len(), 2 * 2 * PAGES);
    holds(&world.read("web/sudo.calls"), &["-n /proc/", "/fd/4 record-agent"]);
    assert_eq!([world.read("db/sudo.calls"), world.read("here/settings/tracing_on")], ["", ""]);
    assert_eq!(world.leftovers(), [""; 0]);
}

#[test]
fn a_log_is_followed_from_its_end_through_rotation_and_its_name_reaches_no_shell() {
    let world = World::new();
    let name = "a'b\"$(touch${IFS}run-by-a-shell);.log";
    world.write(&format!("web/{name}"), "2020-01-01T00:00:00.000001Z old\n2020-01-01T00:00:00.000002Z ha");
    let script = r#"cd web; log=$(echo a*.log); echo lf >> "$log"; printf 'one\ntw' >> "$log"; sleep 0.2
        echo o >> "$log"; mv "$log" rotated; echo three > "$log"; echo new > ../db/clocks.log"#;
    let said =
        world.record(&format!("--on web --on db --no-check --log web={name} --log db=clocks.log"), script, 0);
    holds(&said, &["db: clocks.log does not exist, and is collected if it appears"]);
    assert_eq!(world.read(&format!("run/web/{}", world.list("run/web")[0])), "one\ntwo\nthree\n");
    assert_eq!(world.read("run/db/clocks.log-2"), "new\n");
    assert!(!world.path("web/run-by-a-shell").exists() && !world.read("ssh.calls").contains("log"));
}

#[test]
fn logs_that_name_no_host_are_placed_on_the_machine_that_they_came_from() {
    let world = World::new();
    let mut child = world.running("--log app.log --no-check");
    let line = format!("{:.6} served\n", jiff::Timestamp::now());
    world.write("web/app.log", &line);
    world.write("app.log", &line);
    signal(child.id(), Signal::INT);
    assert!(child.wait().unwrap().success());
    let lines = world.events("log");
    assert_eq!(lines.len(), 2);
    for line in lines {
        assert_eq!(line["input"], format!("run/{}/app.log", line["machine"].as_str().unwrap()));
        assert!(line["error"].is_u64(), "{line}");
    }
}

#[test]
fn tools_run_where_they_are_asked_for_and_installed() {
    let world = World::new();
    world.script("web/bin/tcpdump", "trap 'echo end; echo 3 packets dropped by kernel >&2; exit' TERM; echo head\nwhile :; do sleep 0.05; done");
    // As with journald, the last entry reaches the reader only after the workload has ended.
    let journalctl =
        r#"until [ -e "$0.done" ]; do sleep 0.05; done; sleep 0.2; echo '{"MESSAGE":"up"}'; exec sleep 60"#;
    world.script("web/bin/journalctl", journalctl);
    let said = world.record(
        "--on web --packets --journal web --perf web --no-check",
        ": > web/bin/journalctl.done",
        0,
    );
    holds(
        &said,
        &["web: perf is not installed", "tcpdump is not installed", "web: tcpdump: 3 packets dropped"],
    );
    assert!(!said.contains("journalctl"), "{said}");
    assert_eq!(world.read("run/web/packets.pcap"), "head\nend\n");
    assert_eq!(world.read("run/web/journal.json"), "{\"MESSAGE\":\"up\"}\n");
}

#[test]
fn a_flight_recorder_keeps_the_last_seconds_and_stops_all_on_a_line() {
    let world = World::new();
    // Of the pages from before the cut, only the last can reach past it. The others are stamped after the end.
    world.fill("web", 0, [-300, -200, -100, 500_000, 500_001].into_iter().map(|time| time * 1_000_000));
    let script = "echo fine >> web/app.log; echo timed-out >> web/app.log; exec sleep 60";
    let said = world.record("--on web --last 1ms --log web=app.log --stop-on ^timed --no-check", script, 0);
    holds(&said, &["web: app.log has the line `timed-out`, so the recording ends"]);
    assert_eq!(world.read("run/web/app.log"), "fine\ntimed-out\n");
    assert_eq!(world.read("here/settings/tracing_on"), "0\n1\n0\n");
    let events = world.events("sched_switch");
    assert_eq!(events.iter().filter(|event| event["machine"] == "web" && event["cpu"] == 0).count(), 3);
    let trace = syncline::open(&[world.path("run/web/trace.dat")], &Default::default()).unwrap();
    let losses = syncline::event::Survey::of(&*trace[0].source).unwrap().losses;
    let on_first_cpu = losses.iter().filter(|loss| loss.cpu == Some(0));
    assert_eq!(
        on_first_cpu.map(|loss| loss.after).collect::<Vec<_>>(),
        [None],
        "the dropped pages are a hole"
    );
}

#[test]
fn only_the_instances_of_dead_agents_are_swept_away() {
    let world = World::new();
    let others = ["mine", "syncline-1-0000abcd", "syncline-99999999-x"];
    for name in others.iter().chain(&["syncline-99999999-0000abcd"]) {
        fs::create_dir(world.path(&format!("here/{TRACEFS}/instances/{name}"))).unwrap();
    }
    world.record("--for 10ms", "", 0);
    assert_eq!(world.leftovers(), others);
}
