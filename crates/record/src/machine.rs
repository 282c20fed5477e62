//! Which machine, and which boot of it, this is.

use std::ffi::CStr;
use std::fs::read_to_string;

use syncline_event::Machine;

pub fn this_machine() -> Machine {
    let names = rustix::system::uname();
    let text = |name: &CStr| Some(name.to_string_lossy().into_owned());
    let boot_id = read_to_string("/proc/sys/kernel/random/boot_id").ok().map(|id| id.trim().replace('-', ""));
    // A list of ranges, such as `0-3,8-11`.
    let present = read_to_string("/sys/devices/system/cpu/present").unwrap_or_default();
    let last_cpu = present.trim().rsplit([',', '-']).next().and_then(|last| last.parse::<u32>().ok());
    Machine {
        hostname: text(names.nodename()),
        boot_id,
        kernel_release: text(names.release()),
        architecture: text(names.machine()),
        cpus: last_cpu.map(|last| last + 1),
    }
}
