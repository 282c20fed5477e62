//! Where each architecture's event for a VM exit keeps the reason.

use syncline_event::EventKind;

use crate::exit_reason::Isa;
use crate::fields::{Field, Fields, find};
use crate::{ExitReason, KernelEvent};

#[derive(Clone, Copy, Debug)]
pub(crate) enum ExitFields {
    X86 {
        reason: Option<Field>,
        isa: Option<Field>,
        info1: Option<Field>,
    },
    Arm {
        ret: Option<Field>,
        class: Field,
    },
    S390 {
        code: Option<Field>,
    },
    Power {
        trap: Option<Field>,
        ceded: Option<Field>,
    },
    RiscV {
        cause: Field,
        instruction: Option<Field>,
    },
    /// LoongArch's event has the same fields as MIPS's, and other codes.
    MipsOrLoongArch {
        reason: Field,
    },
}

impl ExitFields {
    /// Most architectures name the event `kvm_exit`, so its fields identify the architecture.
    pub fn of_kvm_exit(kind: &EventKind) -> Self {
        let field = |name| kind.field_index(name);
        let any = |names| find(kind, names);
        if let Some(class) =
            any(&["esr_ec", "hsr_ec", "HSR_EC"]).or(field("vcpu_pc").and(field("exit_reason")))
        {
            Self::Arm { ret: any(&["ret", "idx"]), class }
        } else if let Some(cause) = field("scause") {
            Self::RiscV { cause, instruction: field("stval") }
        } else if let trap @ Some(_) = field("exit_nr") {
            Self::Power { trap, ceded: None }
        } else if let Some(reason) = field("pc").and(field("reason")) {
            Self::MipsOrLoongArch { reason }
        } else {
            Self::X86 {
                reason: any(&["exit_reason", "reason"]),
                isa: field("isa"),
                info1: any(&["info1", "info"]),
            }
        }
    }

    #[inline(always)]
    pub fn read(&self, fields: Fields<'_, '_>, architecture: Option<&str>) -> Option<KernelEvent> {
        match *self {
            Self::X86 { reason, isa, info1 } if let Some(code) = fields.optional(reason) => {
                let reason = ExitReason::x86(code as u32, fields.optional(isa), fields.optional(info1));
                Some(KernelEvent::VmExit { reason })
            }
            _ => self.read_other(fields.copied(), architecture),
        }
    }

    fn read_other(&self, fields: Fields<'_, '_>, architecture: Option<&str>) -> Option<KernelEvent> {
        let number = |field| fields.optional(field);
        let coded = |isa, field: Option<Field>| {
            let by_name = || fields.text(field?, |name| ExitReason::in_table(isa, name))?;
            number(field).map(|code| ExitReason::new(isa, code as u32)).or_else(by_name)
        };
        let reason = match *self {
            Self::X86 { reason, info1, .. } => {
                reason.and_then(|reason| fields.text(reason, |name| ExitReason::named(name, number(info1))))
            }
            Self::Arm { ret, class } => {
                let ret = number(ret).or_else(|| fields.text(ret?, ExitReason::arm64_exception)?);
                fields.number(class).map(|class| ExitReason::arm64(ret, class as u32))
            }
            Self::S390 { code } => coded(Isa::S390, code),
            Self::Power { ceded, .. } if number(ceded) > Some(0) => Some(ExitReason::CEDED),
            Self::Power { trap, .. } => coded(Isa::Power, trap),
            Self::RiscV { cause, instruction } => {
                fields.number(cause).map(|cause| ExitReason::riscv(cause, number(instruction)))
            }
            Self::MipsOrLoongArch { reason } => {
                // Only MIPS prints names.
                let is_mips = architecture == Some("mips64") || fields.number(reason).is_none();
                let reason = coded(if is_mips { Isa::Mips } else { Isa::LoongArch }, Some(reason));
                if let Some(reason) = reason.filter(|reason| reason.follows_an_exit()) {
                    return reason.is_halt().then_some(KernelEvent::VmHalt);
                }
                reason
            }
        };
        Some(KernelEvent::VmExit { reason: reason.unwrap_or(ExitReason::UNKNOWN) })
    }
}
