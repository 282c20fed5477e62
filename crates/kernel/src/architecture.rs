//! Which architecture a trace is from, and what KVM's events are called there.

use syncline_event::{About, EventKind};

use crate::fields::bare_name;

/// The events that align a host with its guest, as trace-cmd's `-e` takes them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KvmEvents {
    pub host: &'static [&'static str],
    pub guest: &'static [&'static str],
}

const HOST_MSR: &str = "kvm:kvm_msr";

impl KvmEvents {
    /// The host's events that show when a vCPU is in its guest, and why it left.
    pub fn entries_and_exits(self) -> impl Iterator<Item = &'static str> {
        self.host.iter().copied().filter(|&event| event != HOST_MSR)
    }
}

/// `architecture` is as `uname -m` prints it. `None` gives x86's.
pub fn kvm_events(architecture: Option<&str>) -> KvmEvents {
    let host: &[&str] = match architecture.map_or(Some("x86_64"), family) {
        Some("x86_64") => {
            return KvmEvents {
                host: &["kvm:kvm_entry", "kvm:kvm_exit", HOST_MSR],
                guest: &["sched:sched_switch", "sched:sched_waking", "msr:write_msr"],
            };
        }
        Some("s390x") => &["kvm:kvm_s390_sie_enter", "kvm:kvm_s390_sie_exit"],
        Some("ppc64le") => &["kvm_hv:kvm_guest_enter", "kvm_hv:kvm_guest_exit"],
        Some("ppc") => &["kvm_pr:kvm_book3s_reenter", "kvm_pr:kvm_exit"],
        Some("loongarch64") => &["kvm:kvm_enter", "kvm:kvm_reenter", "kvm:kvm_exit", "kvm:kvm_exit_idle"],
        Some("mips64") => &["kvm:kvm_enter", "kvm:kvm_reenter", "kvm:kvm_exit"],
        _ => &["kvm:kvm_entry", "kvm:kvm_exit"],
    };
    KvmEvents { host, guest: &["sched:sched_switch", "sched:sched_waking"] }
}

/// A common name for the architectures whose kernels have the same events.
fn family(machine: &str) -> Option<&'static str> {
    const FAMILIES: [(&[&str], &str); 8] = [
        (&["x86", "i386", "i486", "i586", "i686"], "x86_64"),
        (&["aarch64", "arm"], "aarch64"),
        (&["s390"], "s390x"),
        (&["ppc64"], "ppc64le"),
        (&["ppc"], "ppc"),
        (&["loongarch"], "loongarch64"),
        (&["mips"], "mips64"),
        (&["riscv"], "riscv64"),
    ];
    let found = FAMILIES.iter().find(|(starts, _)| starts.iter().any(|start| machine.starts_with(start)));
    found.map(|&(_, name)| name)
}

pub(crate) fn of(about: &About) -> Option<&'static str> {
    match &about.machine.architecture {
        Some(machine) => family(machine),
        None => about.kinds.iter().find_map(only_one_with),
    }
}

/// The architecture, if this kind of event exists on only one.
fn only_one_with(kind: &EventKind) -> Option<&'static str> {
    let has = |field| kind.field_index(field).is_some();
    Some(match bare_name(kind) {
        "write_msr" | "read_msr" | "kvm_msr" | "local_timer_entry" => "x86_64",
        "kvm_exit" if has("guest_rip") => "x86_64",
        "kvm_exit" if has("vcpu_pc") => "aarch64",
        "kvm_exit" if has("scause") => "riscv64",
        "kvm_exit" if has("reason") && has("pc") && has("vcpu_id") => "loongarch64",
        "kvm_exit_idle" | "kvm_exit_gspr" => "loongarch64",
        "kvm_guest_enter" | "kvm_guest_exit" => "ppc64le",
        "kvm_book3s_reenter" => "ppc",
        name if name.starts_with("kvm_s390_") => "s390x",
        name if name.starts_with("kvm_x86_") => "x86_64",
        _ => return None,
    })
}
