//! Why a virtual CPU left its guest.

use std::fmt::{self, Display};

/// Displayed with the kernel's name, except that AMD's `msr` is split into `msr read` and `msr write`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ExitReason {
    isa: Isa,
    code: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Isa {
    Vmx,
    Svm,
    Arm,
    S390,
    Power,
    RiscV,
    Mips,
    LoongArch,
    Unknown,
}

const SVM_MSR: u32 = 0x7c;
// Our own codes, for reasons that the hardware reports in a second field.
const SVM_MSR_READ: u32 = 0x1_0000;
const SVM_MSR_WRITE: u32 = 0x1_0001;
const ARM_IRQ: u32 = 0x100;
const ARM_SERROR: u32 = 0x101;
const POWER_CEDED: u32 = 0x1_0000;
const RISCV_INTERRUPT: u32 = 0x1_0000;
const RISCV_WFI: u32 = 0x1_0001;
const LOONGARCH_IDLE: u32 = 64;
const MIPS_WAIT: u32 = 32;

impl Isa {
    fn names(self) -> &'static [(u32, &'static str)] {
        match self {
            Self::Vmx => VMX,
            Self::Svm => SVM,
            Self::Arm => ARM,
            Self::S390 => S390,
            Self::Power => POWER,
            Self::RiscV => &[(RISCV_INTERRUPT, "interrupt"), (RISCV_WFI, "WFI")],
            Self::Mips => MIPS,
            Self::LoongArch => &[(0, "interrupt"), (LOONGARCH_IDLE, "IDLE")],
            Self::Unknown => &[],
        }
    }
}

impl ExitReason {
    /// The event does not say, or says it in a way that is not known here.
    pub const UNKNOWN: Self = Self { isa: Isa::Unknown, code: u32::MAX };
    /// The reason of a [`VmHalt`](crate::KernelEvent::VmHalt).
    pub const IDLE: Self = Self::new(Isa::LoongArch, LOONGARCH_IDLE);
    /// A POWER guest gave up its CPU.
    pub(crate) const CEDED: Self = Self::new(Isa::Power, POWER_CEDED);
    pub const SLOTS: usize = 256;

    /// A number below [`SLOTS`](Self::SLOTS) for a table that spares hashing. Common reasons seldom share one.
    #[inline]
    pub fn slot(self) -> usize {
        (self.code ^ self.code >> 8) as usize % Self::SLOTS
    }

    pub(crate) const fn new(isa: Isa, code: u32) -> Self {
        Self { isa, code }
    }

    pub(crate) fn in_table(isa: Isa, name: &str) -> Option<Self> {
        isa.names().iter().find(|(_, own)| *own == name).map(|&(code, _)| Self { isa, code })
    }

    /// From `scause`, whose top bit marks an interrupt, and `stval`, which holds a trapped instruction.
    pub(crate) fn riscv(cause: i64, instruction: Option<i64>) -> Self {
        const VIRTUAL_INSTRUCTION: i64 = 22;
        const WFI: i64 = 0x1050_0073;
        let code = match (cause, instruction) {
            (VIRTUAL_INSTRUCTION, Some(WFI)) => RISCV_WFI,
            (0..0x8000_0000, _) => cause as u32,
            _ => RISCV_INTERRUPT,
        };
        Self::new(Isa::RiscV, code)
    }

    /// From the fields of x86's `kvm_exit`. Kernels before 2.6.38 have no `isa`.
    #[inline]
    pub fn x86(code: u32, isa: Option<i64>, info1: Option<i64>) -> Self {
        let isa = match (isa, code) {
            (Some(1), _) => Isa::Vmx,
            (Some(2), _) => Isa::Svm,
            // On AMD these are accesses to control and debug registers.
            (_, 0 | 3 | 4 | 8 | 16 | 19 | 20 | 24 | 32..=39 | 48..=55) => Isa::Unknown,
            (_, ..0x40) => Isa::Vmx,
            _ => Isa::Svm,
        };
        let code = match (isa, code, info1) {
            (Isa::Vmx, ..) => code & 0xffff,
            (Isa::Svm, SVM_MSR, Some(0)) => SVM_MSR_READ,
            (Isa::Svm, SVM_MSR, Some(1)) => SVM_MSR_WRITE,
            _ => code,
        };
        Self { isa, code }
    }

    /// From the fields of arm64's `kvm_exit`: the kind of exception, and a trap's class.
    pub fn arm64(ret: Option<i64>, class: u32) -> Self {
        let code = match ret.map(|ret| ret & 0xff) {
            Some(0) => ARM_IRQ,
            Some(1) => ARM_SERROR,
            _ => class,
        };
        Self { isa: Isa::Arm, code }
    }

    /// Converts the text of arm64's `kvm_exit` back to its `ret` field. Returns `None` for a trap.
    pub(crate) fn arm64_exception(text: &str) -> Option<i64> {
        (0..).zip(["IRQ", "SERROR"]).find(|(_, name)| *name == text).map(|(ret, _)| ret)
    }

    /// From the text of x86's `kvm_exit`, as the kernel or trace-cmd's plugin prints it.
    pub(crate) fn named(text: &str, info1: Option<i64>) -> Self {
        let words = text.split_once(' ').unwrap_or((text, ""));
        // trace-cmd's plugin has no names for newer reasons. AMD's are numbered above its exceptions, and Intel's
        // are lower.
        if let ("UNKNOWN", number) = words
            && let Ok(code) = number.trim_matches(['(', ')']).parse::<u32>()
        {
            return Self::x86(code, Some(if code & 0xffff < 0x60 { 1 } else { 2 }), info1);
        }
        let found = |isa, names: &[(u32, &str)], is_it: &dyn Fn(&str) -> bool| {
            names.iter().find(|(_, name)| is_it(name)).map(|&(code, _)| Self::x86(code, Some(isa), info1))
        };
        // On Intel, flags can follow the name.
        let name = if words.0 == "PENDING_INTERRUPT" { "INTERRUPT_WINDOW" } else { words.0 };
        let reason = match name.strip_prefix("EXIT_") {
            Some(manuals) => found(2, SVM, &|kernels| is_same_on_amd(kernels, manuals)),
            None => found(1, VMX, &|own| own == name).or_else(|| found(2, SVM, &|own| own == text)),
        };
        reason.unwrap_or(Self::UNKNOWN)
    }

    /// The guest has nothing to do until an interrupt comes. On arm64 it may also be a WFE in a spin lock.
    #[inline]
    pub fn is_halt(self) -> bool {
        matches!(
            (self.isa, self.code),
            (Isa::Vmx, 12)
                | (Isa::Svm, 0x78 | 0xa6)
                | (Isa::Arm, 0x01)
                | (Isa::S390, 0x1c)
                | (Isa::Power, POWER_CEDED)
                | (Isa::RiscV, RISCV_WFI)
                | (Isa::Mips | Isa::LoongArch, MIPS_WAIT)
                | (Isa::LoongArch, LOONGARCH_IDLE)
        )
    }

    /// The guest enters a guest of its own: with VMLAUNCH, VMRESUME, VMRUN or ERET.
    pub fn enters_a_guest(self) -> bool {
        matches!((self.isa, self.code), (Isa::Vmx, 20 | 24) | (Isa::Svm, 0x80) | (Isa::Arm, 0x1a))
    }

    /// Whether KVM traces this reason as a second event, while it handles an exit that it has already traced.
    #[inline]
    pub fn follows_an_exit(self) -> bool {
        matches!((self.isa, self.code), (Isa::Mips | Isa::LoongArch, MIPS_WAIT..))
    }

    /// Whether a host interrupt caused the exit, and not something that the guest did.
    pub fn is_interrupt(self) -> bool {
        matches!(
            (self.isa, self.code),
            (Isa::Vmx, 1)
                | (Isa::Svm, 0x60)
                | (Isa::Arm, ARM_IRQ)
                | (Isa::S390 | Isa::Mips | Isa::LoongArch, 0)
                | (Isa::Power, 0x500 | 0x980 | 0xe80 | 0xea0)
                | (Isa::RiscV, RISCV_INTERRUPT)
        )
    }

    pub fn is_msr_write(self) -> bool {
        matches!((self.isa, self.code), (Isa::Vmx, 32 | 85) | (Isa::Svm, SVM_MSR_WRITE))
    }
}

/// Whether the kernel's name for a reason is the same reason as the name in AMD's manual, which the plugin prints.
fn is_same_on_amd(kernels: &str, manuals: &str) -> bool {
    match (kernels, manuals) {
        ("interrupt", "INTR") | ("io", "IOIO") | ("hypercall", "VMMCALL") => true,
        _ if manuals.starts_with("EXCP_") => kernels.strip_suffix(" excp") == manuals.strip_prefix("EXCP_"),
        _ => kernels.eq_ignore_ascii_case(manuals),
    }
}

impl Display for ExitReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = match (self.isa, self.code) {
            _ if *self == Self::UNKNOWN => return f.write_str("unknown"),
            (Isa::Svm, SVM_MSR_READ) => return f.write_str("msr read"),
            (Isa::Svm, SVM_MSR_WRITE) => return f.write_str("msr write"),
            (isa, _) => isa.names(),
        };
        match names.iter().find(|(code, _)| *code == self.code) {
            Some((_, name)) => f.write_str(name),
            None => write!(f, "exit {:#x}", self.code),
        }
    }
}

#[rustfmt::skip]
const VMX: &[(u32, &str)] = &[
    (0, "EXCEPTION_NMI"), (1, "EXTERNAL_INTERRUPT"), (2, "TRIPLE_FAULT"), (3, "INIT_SIGNAL"),
    (4, "SIPI_SIGNAL"), (6, "OTHER_SMI"), (7, "INTERRUPT_WINDOW"), (8, "NMI_WINDOW"), (9, "TASK_SWITCH"),
    (10, "CPUID"), (12, "HLT"), (13, "INVD"), (14, "INVLPG"), (15, "RDPMC"), (16, "RDTSC"), (18, "VMCALL"),
    (19, "VMCLEAR"), (20, "VMLAUNCH"), (21, "VMPTRLD"), (22, "VMPTRST"), (23, "VMREAD"), (24, "VMRESUME"),
    (25, "VMWRITE"), (26, "VMOFF"), (27, "VMON"), (28, "CR_ACCESS"), (29, "DR_ACCESS"),
    (30, "IO_INSTRUCTION"), (31, "MSR_READ"), (32, "MSR_WRITE"), (33, "INVALID_STATE"),
    (34, "MSR_LOAD_FAIL"), (36, "MWAIT_INSTRUCTION"), (37, "MONITOR_TRAP_FLAG"),
    (39, "MONITOR_INSTRUCTION"), (40, "PAUSE_INSTRUCTION"), (41, "MCE_DURING_VMENTRY"),
    (43, "TPR_BELOW_THRESHOLD"), (44, "APIC_ACCESS"), (45, "EOI_INDUCED"), (46, "GDTR_IDTR"),
    (47, "LDTR_TR"), (48, "EPT_VIOLATION"), (49, "EPT_MISCONFIG"), (50, "INVEPT"), (51, "RDTSCP"),
    (52, "PREEMPTION_TIMER"), (53, "INVVPID"), (54, "WBINVD"), (55, "XSETBV"), (56, "APIC_WRITE"),
    (57, "RDRAND"), (58, "INVPCID"), (59, "VMFUNC"), (60, "ENCLS"), (61, "RDSEED"), (62, "PML_FULL"),
    (63, "XSAVES"), (64, "XRSTORS"), (67, "UMWAIT"), (68, "TPAUSE"), (74, "BUS_LOCK"), (75, "NOTIFY"),
    (76, "SEAMCALL"), (77, "TDCALL"), (84, "MSR_READ_IMM"), (85, "MSR_WRITE_IMM"),
];

#[rustfmt::skip]
const SVM: &[(u32, &str)] = &[
    (0x00, "read_cr0"), (0x03, "read_cr3"), (0x04, "read_cr4"), (0x08, "read_cr8"), (0x10, "write_cr0"),
    (0x13, "write_cr3"), (0x14, "write_cr4"), (0x18, "write_cr8"),
    (0x20, "read_dr0"), (0x21, "read_dr1"), (0x22, "read_dr2"), (0x23, "read_dr3"), (0x26, "read_dr6"),
    (0x27, "read_dr7"), (0x30, "write_dr0"), (0x31, "write_dr1"), (0x32, "write_dr2"), (0x33, "write_dr3"),
    (0x36, "write_dr6"), (0x37, "write_dr7"), (0x41, "DB excp"), (0x43, "BP excp"), (0x46, "UD excp"),
    (0x47, "NM excp"), (0x4d, "GP excp"), (0x4e, "PF excp"), (0x51, "AC excp"), (0x52, "MC excp"),
    (0x60, "interrupt"), (0x61, "nmi"), (0x62, "smi"), (0x63, "init"), (0x64, "vintr"),
    (0x65, "cr0_sel_write"), (0x6e, "rdtsc"), (0x6f, "rdpmc"), (0x72, "cpuid"), (0x73, "rsm"),
    (0x74, "iret"), (0x76, "invd"), (0x77, "pause"), (0x78, "hlt"), (0x79, "invlpg"), (0x7a, "invlpga"),
    (0x7b, "io"), (0x7c, "msr"), (0x7d, "task_switch"), (0x7f, "shutdown"), (0x80, "vmrun"),
    (0x81, "hypercall"), (0x82, "vmload"), (0x83, "vmsave"), (0x84, "stgi"), (0x85, "clgi"),
    (0x86, "skinit"), (0x87, "rdtscp"), (0x89, "wbinvd"), (0x8a, "monitor"), (0x8b, "mwait"),
    (0x8d, "xsetbv"), (0x8f, "write_efer_trap"), (0x90, "write_cr0_trap"), (0x94, "write_cr4_trap"),
    (0x98, "write_cr8_trap"), (0xa2, "invpcid"), (0xa5, "buslock"), (0xa6, "idle-halt"), (0x400, "npf"),
    (0x401, "avic_incomplete_ipi"), (0x402, "avic_unaccelerated_access"), (0x403, "vmgexit"),
    (u32::MAX, "invalid_guest_state"),
];

#[rustfmt::skip]
const ARM: &[(u32, &str)] = &[
    (0x00, "UNKNOWN"), (0x01, "WFx"), (0x03, "CP15_32"), (0x04, "CP15_64"), (0x05, "CP14_MR"),
    (0x06, "CP14_LS"), (0x07, "FP_ASIMD"), (0x08, "CP10_ID"), (0x09, "PAC"), (0x0c, "CP14_64"), (0x12, "HVC32"),
    (0x13, "SMC32"), (0x16, "HVC64"), (0x17, "SMC64"), (0x18, "SYS64"), (0x19, "SVE"), (0x1a, "ERET"),
    (0x20, "IABT_LOW"), (0x24, "DABT_LOW"), (0x30, "BREAKPT_LOW"), (0x32, "SOFTSTP_LOW"),
    (0x34, "WATCHPT_LOW"), (0x3c, "BRK64"), (ARM_IRQ, "IRQ"), (ARM_SERROR, "SERROR"),
];

#[rustfmt::skip]
const S390: &[(u32, &str)] = &[
    (0x00, "Host interruption"), (0x04, "Instruction"), (0x08, "Program interruption"),
    (0x0c, "Instruction and program interruption"), (0x10, "External request"), (0x14, "External interruption"),
    (0x18, "I/O request"), (0x1c, "Wait state"), (0x20, "Validity"), (0x28, "Stop request"),
    (0x2c, "Operation exception"), (0x38, "Partial-execution"), (0x3c, "I/O interruption"),
    (0x40, "I/O instruction"), (0x48, "Timing subset"),
];

#[rustfmt::skip]
const POWER: &[(u32, &str)] = &[
    (0x100, "SYSTEM_RESET"), (0x200, "MACHINE_CHECK"), (0x300, "DATA_STORAGE"), (0x380, "DATA_SEGMENT"),
    (0x400, "INST_STORAGE"), (0x480, "INST_SEGMENT"), (0x500, "EXTERNAL"), (0x502, "EXTERNAL_HV"),
    (0x600, "ALIGNMENT"), (0x700, "PROGRAM"), (0x800, "FP_UNAVAIL"), (0x900, "DECREMENTER"),
    (0x980, "HV_DECREMENTER"), (0xc00, "SYSCALL"), (0xd00, "TRACE"), (0xe00, "H_DATA_STORAGE"),
    (0xe20, "H_INST_STORAGE"), (0xe40, "H_EMUL_ASSIST"), (0xea0, "H_VIRT"), (0xf00, "PERFMON"),
    (0xf20, "ALTIVEC"), (0xf40, "VSX"), (POWER_CEDED, "ceded"),
];

#[rustfmt::skip]
const MIPS: &[(u32, &str)] = &[
    (0, "Interrupt"), (1, "TLB Mod"), (2, "TLB Miss (LD)"), (3, "TLB Miss (ST)"), (4, "Address Error (LD)"),
    (5, "Address Err (ST)"), (8, "System Call"), (9, "Break Inst"), (10, "Reserved Inst"),
    (11, "COP0/1 Unusable"), (13, "Trap Inst"), (14, "MSA FPE"), (15, "FPE"), (21, "MSA Disabled"),
    (27, "Guest Exit"), (MIPS_WAIT, "WAIT"), (33, "CACHE"), (34, "Signal"), (64, "GPSI"), (65, "GSFC"),
    (66, "HC"), (67, "GRR"), (72, "GVA"), (73, "GHFC"), (74, "GPA"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_by_its_instruction_set() {
        assert!(ExitReason::x86(12, Some(1), None).is_halt());
        assert!(!ExitReason::x86(12, Some(2), None).is_halt());
        assert!(ExitReason::x86(0x0800_0020, Some(1), None).is_msr_write());
        assert!(!ExitReason::x86(32, Some(2), Some(1)).is_msr_write());
        assert_eq!(ExitReason::x86(0x7c, Some(2), Some(0)).to_string(), "msr read");
    }

    #[test]
    fn without_an_instruction_set_only_unambiguous_codes_are_named() {
        let names = [12, 0x78, 16].map(|code| ExitReason::x86(code, None, None).to_string());
        assert_eq!(names, ["HLT", "hlt", "exit 0x10"]);
    }

    #[test]
    fn an_arm64_interrupt_is_not_the_stale_trap_class() {
        assert!(ExitReason::arm64(Some(2), 1).is_halt());
        assert_eq!(ExitReason::arm64(Some(0), 1).to_string(), "IRQ");
    }

    #[test]
    fn text_gives_the_same_reason_as_numbers() {
        assert_eq!(ExitReason::named("EPT_VIOLATION", None), ExitReason::x86(48, Some(1), None));
        assert!(ExitReason::named("msr", Some(1)).is_msr_write());
        assert!(ExitReason::named("EXIT_MSR", Some(1)).is_msr_write());
        assert_eq!(ExitReason::named("EXIT_INTR", None), ExitReason::x86(0x60, Some(2), None));
        assert_eq!(ExitReason::named("NEW_THING", None).to_string(), "unknown");
    }

    #[test]
    fn the_plugins_own_spellings_are_understood() {
        let texts = ["PENDING_INTERRUPT", "EXIT_EXCP_PF", "UNKNOWN (85)", "UNKNOWN (166)", "HLT 0x4000000"];
        let names = texts.map(|text| ExitReason::named(text, None).to_string());
        assert_eq!(names, ["INTERRUPT_WINDOW", "PF excp", "MSR_WRITE_IMM", "idle-halt", "HLT"]);
    }
}
