//! The events whose meaning depends on what their CPU did before them.

use syncline_clock::Time;
use syncline_event::{IrqContext, Tid};
use syncline_kernel::{SocketBuffer, TaskState, WakeStage};

use crate::HandlerId;

#[derive(Clone, Debug)]
pub(crate) struct CpuEvent {
    pub time: Time,
    /// LTTng's events do not name their thread.
    pub tid: Option<Tid>,
    pub context: Option<IrqContext>,
    pub what: What,
}

#[derive(Clone, Debug)]
pub(crate) enum What {
    Switch {
        prev: Tid,
        next: Tid,
        prev_state: TaskState,
    },
    CobaltSwitch {
        prev: Tid,
        next: Tid,
        prev_state: TaskState,
    },
    /// With no `stage`, the thread moves to another CPU's run queue.
    Wake {
        tid: Tid,
        stage: Option<WakeStage>,
        target_cpu: Option<u32>,
    },
    HandlerEntry(HandlerId),
    HandlerExit {
        soft: bool,
    },
    ReceiveSoftirqRaised,
    TimerStart {
        timer: u64,
        due: i64,
        deadline: i64,
    },
    /// `age` is how long before the stamp `now` was read, if the trace's own clock tells.
    TimerExpiry {
        timer: u64,
        now: i64,
        age: Option<u32>,
    },
    TimerExit,
    CobaltShot {
        delay: i64,
    },
    Packet(Box<SocketBuffer>),
    DiskIssue(Option<(u32, u64)>),
    DiskCompletion(Option<(u32, u64)>),
    /// Events are missing after this.
    Loss,
}
