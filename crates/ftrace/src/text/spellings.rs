//! How kernels and trace-cmd's plugins spell the events whose text is not simply `field=value`.
//!
//! In a spelling, `{field}` is a number in decimal or with `0x`; `{field:x}` a hexadecimal number;
//! `{field:l}` a list of those; `{field:s}` a short text; `{field:r}` the rest of the line; `{field:t}`
//! seconds, for a field in nanoseconds; `{field=1}` a value that the spelling implies; and `{ }` any white
//! space. The first spelling that the text starts with counts.

pub(super) fn of(event: &str) -> &'static [&'static str] {
    match event {
        "sched_switch" => &[
            "prev_comm={prev_comm:s} prev_pid={prev_pid} prev_prio={prev_prio} prev_state={prev_state:s} \
             ==> next_comm={next_comm:s} next_pid={next_pid} next_prio={next_prio}",
            "{prev_comm:s}:{prev_pid} [{prev_prio}] {prev_state:s} ==> {next_comm:s}:{next_pid} [{next_prio}]",
        ],
        "sched_waking" | "sched_wakeup" | "sched_wakeup_new" => &[
            "comm={comm:s} pid={pid} prio={prio} target_cpu={target_cpu}",
            "{comm:s}:{pid} [{prio}] CPU:{target_cpu}",
            "{comm:s}:{pid} [{prio}] success={success} CPU:{target_cpu}",
            "{comm:s}:{pid} [{prio}]<CANT FIND FIELD success> CPU:{target_cpu}",
        ],
        "sched_process_fork" => {
            &["comm={parent_comm:s} pid={parent_pid} child_comm={child_comm:s} child_pid={child_pid}"]
        }
        // RISC-V's format had a stray `016`.
        "kvm_entry" => &[
            "vcpu {vcpu_id}, rip {rip}",
            "vcpu {vcpu_id} rip {rip}",
            "vcpu {vcpu_id}",
            "PC: 0x016{pc:x}",
            "PC: {vcpu_pc}",
        ],
        "kvm_enter" | "kvm_reenter" | "kvm_out" => &["vcpu {vcpu_id} PC: {pc}", "PC: {pc}"],
        "kvm_guest_enter" => &["VCPU {vcpu_id}: pc={pc} pexcp={pending_exceptions} ceded={ceded}"],
        "kvm_guest_exit" => &["VCPU {vcpu_id}: trap={trap:s} pc={pc} msr={msr}, ceded={ceded}"],
        "kvm_book3s_reenter" => &["reentry r={r} | pc={pc}"],
        "kvm_s390_sie_enter" => &["{id}[{pswmask:x}-{pswaddr:x}]: entering sie flags {cpuflags:x}"],
        "kvm_s390_sie_exit" => &["{id}[{pswmask:x}-{pswaddr:x}]: exit sie icptcode {icptcode}"],
        "kvm_exit" | "kvm_nested_vmexit" | "kvm_exit_idle" | "kvm_exit_cache" => &[
            "vcpu {vcpu_id} reason {exit_reason:s} rip {guest_rip} info1 {info1} info2 {info2} \
             intr_info {intr_info} error_code {error_code}",
            "vcpu {vcpu_id} reason {exit_reason:s} rip {guest_rip} info {info1:x} {info2:x}",
            "reason {exit_reason:s} rip {guest_rip} info {info1:x} {info2:x}",
            "reason {exit_reason:s} rip {guest_rip}",
            "{ret:s}: HSR_EC: {esr_ec} ({:s}), PC: {vcpu_pc}",
            "{ret:s}: ESR_EC: {esr_ec} ({:s}), PC: {vcpu_pc}",
            "vcpu {vcpu_id} [{reason:s}] PC: {pc}",
            "vcpu {vcpu_id} [{reason:s}]PC: {pc}",
            "[{reason:s}]PC: {pc}",
            "SEPC:{sepc}, SCAUSE:{scause}, STVAL:{stval}, HTVAL:{htval}, HTINST:{htinst}",
            "exit={exit_nr:s} | pc={pc} | msr={msr} | dar={dar} | srr1={srr1} | last_inst={last_inst}",
        ],
        "kvm_msr" => &[
            "msr_write {write=1}{ecx:x} = {data} (#GP){exception=1}",
            "msr_write {write=1}{ecx:x} = {data}{exception=0}",
            "msr_read {write=0}{ecx:x} = {data} (#GP){exception=1}",
            "msr_read {write=0}{ecx:x} = {data}{exception=0}",
            "write={write} ecx={ecx:x} data={data} exception={exception}",
        ],
        "write_msr" | "read_msr" => &[
            "{msr:x}, value {val:x} #GP{failed=1}",
            "{msr:x}, value {val:x}{failed=0}",
            "msr={msr:x} val={val:x} failed={failed}",
        ],
        "kvm_inj_virq" => &["IRQ {vector}{soft=0}", "Soft/INTn {vector}{soft=1}", "irq {irq}"],
        "kvm_apic_accept_irq" | "kvm_apicv_accept_irq" => &["apicid {apicid:x} vec {vec}"],
        "kvm_vcpu_wakeup" => &["wait time {ns} ns{waited=1}", "poll time {ns} ns{waited=0}"],
        "kvm_write_tsc_offset" => &["vcpu={vcpu_id} prev={previous_tsc_offset} next={next_tsc_offset}"],
        "kvm_timer_update_irq" => &["VCPU: {vcpu_id}, IRQ {irq}, level {level}"],
        "irq_handler_exit" => &["irq={irq} ret=handled{ret=1}", "irq={irq} ret=unhandled{ret=0}"],
        "sys_enter" => &["NR {id} ({args:l})"],
        "sys_exit" => &["NR {id} = {ret}"],
        "print" | "bprint" | "bputs" => &["{ip:s}: {buf:r}"],
        "function" => &["{ip:s} <-- {parent_ip:r}", "{ip:s} <-{parent_ip:r}", "{ip:r}"],
        "timerlat" => &[
            "#{seqnum}{ }context{ }{context:s} timer_latency{ }{timer_latency}",
            "seq:{seqnum}{ }context:{context}{ }timer_latency:{timer_latency}",
        ],
        "osnoise" => &[
            "{runtime}{ }{noise}{ }{:t}{ }{max_sample}{ }{hw_count}{ }{nmi_count}{ }{irq_count}{ }{softirq_count}{ }{thread_count}",
            "noise:{noise}{ }max_sample:{max_sample}{ }hw:{hw_count}{ }nmi:{nmi_count}{ }irq:{irq_count}{ }\
             softirq:{softirq_count}{ }thread:{thread_count}",
        ],
        "hwlat" => &[
            "#{seqnum}{ }inner/outer(us):{ }{duration}/{outer_duration}{ }ts:{tv_sec}.{tv_nsec} count:{count} \
             nmi-total:{nmi_total_ts} nmi-count:{nmi_count}",
            "#{seqnum}{ }inner/outer(us):{ }{duration}/{outer_duration}{ }ts:{tv_sec}.{tv_nsec} count:{count} \
             nmi-count:{nmi_count}",
            "#{seqnum}{ }inner/outer(us):{ }{duration}/{outer_duration}{ }ts:{tv_sec}.{tv_nsec} count:{count}",
            "#{seqnum}{ }inner/outer(us):{ }{duration}/{outer_duration}{ }ts:{tv_sec}.{tv_nsec} \
             nmi-total:{nmi_total_ts} nmi-count:{nmi_count}",
            "#{seqnum}{ }inner/outer(us):{ }{duration}/{outer_duration}{ }ts:{tv_sec}.{tv_nsec}",
            "cnt:{seqnum}{ }ts:{tv_sec}.{tv_nsec}{ }inner:{duration}{ }outer:{outer_duration}{ }count:{count}{ }\
             nmi-ts:{nmi_total_ts}{ }nmi-count:{nmi_count}",
        ],
        "thread_noise" => &["{comm:s}:{pid} start {start:t} duration {duration} ns"],
        "irq_noise" => &["{desc:s}:{vector} start {start:t} duration {duration} ns"],
        "softirq_noise" => &["{action:s}:{vector} start {start:t} duration {duration} ns"],
        "nmi_noise" => &["start {start:t} duration {duration} ns"],
        "sample_threshold" => &["start {start:t} duration {duration} ns interference {interference}"],
        _ if event.starts_with("sys_exit_") => &["{ret}"],
        _ => &[],
    }
}
