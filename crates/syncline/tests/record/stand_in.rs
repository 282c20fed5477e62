//! Stand-ins for machines, their tracefs, ssh and sudo: folders and shell scripts.
//!
//! Every command runs with `SYNCLINE_SYSTEM_ROOT` set, and with a `PATH` that holds no real ssh, sudo or tracer.
//! All the machines read this one's clocks, so their true offset is zero.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use rustix::time::{ClockId, clock_gettime};
use serde_json::Value;

pub const SYNCLINE: &str = env!("CARGO_BIN_EXE_syncline");
pub const TRACEFS: &str = "sys/kernel/tracing";
/// For each of a machine's two CPUs. A page has one event.
pub const PAGES: usize = 40;

const UTILITIES: &str = "sh uname mktemp chmod rm head wc sleep cp cat mv touch";
const SETTINGS: &str =
    "free_buffer trace_clock buffer_size_kb set_event options/overwrite options/disable_on_free tracing_on";
const EVENTS: &str =
    "sched:sched_switch sched:sched_waking msr:write_msr kvm:kvm_entry syscalls:sys_enter_write";

const SSH: &str = r#"
echo "ssh $*" >> "$WORLD/ssh.calls"
while [ "$1" != -- ]; do shift; done
root=$WORLD/$2
[ -d "$root" ] || { echo "ssh: Could not resolve hostname $2" >&2; exit 255; }
export SYNCLINE_SYSTEM_ROOT="$root" XDG_RUNTIME_DIR="$root/tmp" PATH="$root/bin:$PATH"
cd "$root"
printf 'Welcome, with no end of line'
[ -e relay ] || exec "$3"
sh -c 'echo $$ >> relay; exec cat' | "$3" | sh -c 'echo $$ >> relay; exec cat'"#;
const SUDO: &str = r#"echo "sudo $*" >> "$SYNCLINE_SYSTEM_ROOT/sudo.calls"; shift; exec "$@""#;
/// An instance is born with its files, and its settings outlast it for the tests to read.
const MKDIR: &str = r#"exec cp -RP "$SYNCLINE_SYSTEM_ROOT/instance" "$1""#;
const RMDIR: &str = r#"case $1 in "$WORLD"/*) exec rm -r "$1" ;; esac"#;

pub struct World {
    folder: tempfile::TempDir,
}

impl World {
    /// This machine, `here`, is a KVM host. `web` and `db` are guests that have Syncline installed.
    pub fn new() -> Self {
        let world = Self { folder: tempfile::tempdir().unwrap() };
        let real_path = std::env::var_os("PATH").unwrap();
        for utility in UTILITIES.split(' ') {
            let mut places = std::env::split_paths(&real_path).map(|folder| folder.join(utility));
            world.link(places.find(|place| place.is_file()).unwrap(), &format!("bin/{utility}"));
        }
        for (name, text) in
            [("ssh", SSH), ("sudo", SUDO), ("id", "echo 0"), ("mkdir", MKDIR), ("rmdir", RMDIR)]
        {
            world.script(&format!("bin/{name}"), text);
        }
        for (number, machine) in ["here", "web", "db"].into_iter().enumerate() {
            world.add_machine(machine, number);
        }
        world.write("here/sys/kernel/debug/kvm/7-11/exits", "0");
        for guest in ["web", "db"] {
            world.write(&format!("{guest}/proc/cpuinfo"), "flags : fpu hypervisor");
            world.link(SYNCLINE, &format!("{guest}/bin/syncline"));
        }
        world
    }

    fn add_machine(&self, machine: &str, number: usize) {
        let write = |name: &str, content: &[u8]| self.write(&format!("{machine}/{name}"), content);
        write("proc/sys/kernel/random/boot_id", format!("{number:032}").as_bytes());
        write("proc/meminfo", b"MemAvailable:    1048576 kB\n");
        write("proc/kallsyms", b"ffffffff81000000 T start\nffffffff82000000 D data\n");
        write("sys/devices/system/cpu/present", b"0-1\n");
        write(&format!("{TRACEFS}/available_events"), EVENTS.replace(' ', "\n").as_bytes());
        write(&format!("{TRACEFS}/trace_clock"), b"[local] mono mono_raw x86-tsc\n");
        write(&format!("{TRACEFS}/saved_cmdlines"), b"42 worker\n");
        for (id, (system, name)) in (1..).zip(EVENTS.split(' ').filter_map(|event| event.split_once(':'))) {
            let format = format!(
                "name: {name}\nID: {id}\nformat:\n\
                 \tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\
                 \tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\nprint fmt: \"\"\n"
            );
            write(&format!("{TRACEFS}/events/{system}/{name}/format"), format.as_bytes());
        }
        let header =
            "\tfield: local_t commit;\toffset:8;\tsize:8;\n\tfield: char data;\toffset:16;\tsize:4080;\n";
        write("instance/events/header_page", header.as_bytes());
        for setting in SETTINGS.split(' ') {
            write(&format!("settings/{setting}"), b"");
            self.link(
                self.path(&format!("{machine}/settings/{setting}")),
                &format!("{machine}/instance/{setting}"),
            );
        }
        for cpu in 0..2 {
            self.fill(machine, cpu, (0..PAGES as i64).map(|page| page * 1_000_000));
            write(&format!("instance/per_cpu/cpu{cpu}/stats"), b"overrun: 0\n");
        }
        for folder in [&format!("{TRACEFS}/instances"), "tmp"] {
            fs::create_dir_all(self.path(machine).join(folder)).unwrap();
        }
    }

    /// Gives a CPU a page with a `sched_switch` for each of these nanoseconds from now.
    pub fn fill(&self, machine: &str, cpu: u32, times: impl Iterator<Item = i64>) {
        let now = clock_gettime(ClockId::Monotonic);
        let [two_words, padding] =
            [2u32, 29].map(|class| class << if cfg!(target_endian = "big") { 27 } else { 0 });
        let page = |time: i64| {
            let head = [now.tv_sec * 1_000_000_000 + now.tv_nsec + time, 4080].map(i64::to_ne_bytes).concat();
            let event = [&two_words.to_ne_bytes()[..], &1u16.to_ne_bytes(), &[0; 2], &42i32.to_ne_bytes()];
            [head, event.concat(), padding.to_ne_bytes().into(), vec![0; 4096 - 32]].concat()
        };
        let pages: Vec<u8> = times.flat_map(page).collect();
        self.write(&format!("{machine}/instance/per_cpu/cpu{cpu}/trace_pipe_raw"), pages);
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn made_room_for(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        _ = fs::remove_file(self.path(name));
        self.path(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.made_room_for(name), content).unwrap();
    }

    fn link(&self, target: impl AsRef<Path>, name: &str) {
        symlink(target, self.made_room_for(name)).unwrap();
    }

    /// Another process writes it. A file that this one had open could be inherited by another test's child, and
    /// would then be too busy to run.
    pub fn script(&self, name: &str, text: &str) {
        let mut writer = Command::new("sh");
        writer
            .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#])
            .arg(self.made_room_for(name))
            .arg(text);
        assert!(writer.status().unwrap().success());
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env_clear().stdin(Stdio::null());
        command.envs([("WORLD", self.folder.path()), ("PATH", &self.path("bin"))]);
        command.env("SYNCLINE_SYSTEM_ROOT", self.path("here")).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// `syncline record -o run`, with `options`, and around a shell's `script` unless that is empty.
    pub fn recorder(&self, options: &str, script: &str) -> Command {
        let mut command = self.command(SYNCLINE);
        command.args(["record", "-o", "run"]).args(options.split_whitespace());
        if !script.is_empty() {
            command.args(["--", "sh", "-c", script]);
        }
        command
    }

    /// Gives what it printed to standard error.
    #[track_caller]
    pub fn record(&self, options: &str, script: &str, status: i32) -> String {
        said(self.recorder(options, script).output().unwrap(), status)
    }

    /// A recording of this machine and `web`, once the events of both have arrived.
    pub fn running(&self, options: &str) -> Child {
        let child = self.recorder(&format!("--on web {options}"), "").spawn().unwrap();
        let has_both_cpus = |machine: &String| {
            let spool = fs::read(self.path(&format!("run/{machine}/trace.spool"))).unwrap_or_default();
            spool.windows(5).filter(|word| word == b"Pages").count() == 2 * PAGES.div_ceil(16)
        };
        eventually("the events arrive", || self.list("run").into_iter().filter(has_both_cpus).count() == 2);
        child
    }

    /// The name that the recording gives this machine.
    pub fn local_name(&self) -> String {
        self.list("run").into_iter().find(|name| !["web", "db"].contains(&&**name)).unwrap()
    }

    /// What `report` makes of the folder.
    pub fn events(&self, name: &str) -> Vec<Value> {
        let output = self.command(SYNCLINE).args(["report", "--format", "jsonl", "run"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let all = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>();
        all.map(Result::unwrap).filter(|event| event["event"] == name).collect()
    }

    /// Instances, and files that were sent.
    pub fn leftovers(&self) -> Vec<String> {
        let folders = |machine| [format!("{machine}/{TRACEFS}/instances"), format!("{machine}/tmp")];
        ["here", "web", "db"].into_iter().flat_map(folders).flat_map(|folder| self.list(&folder)).collect()
    }
}

#[track_caller]
pub fn said(output: Output, status: i32) -> String {
    let text = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(status), "{text}");
    text
}

#[track_caller]
pub fn holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}

/// The deadline only keeps a failure from hanging.
#[track_caller]
pub fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "never: {what}");
        std::thread::sleep(Duration::from_millis(30));
    }
}

pub fn signal(process: u32, signal: Signal) {
    kill_process(Pid::from_raw(process as i32).unwrap(), signal).unwrap();
}
